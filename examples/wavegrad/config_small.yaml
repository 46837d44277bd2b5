# The recipe of wavegrad-mini, which learns on a CPU. Keys that are left out are as in config.yaml.
data:
  batch_size: 2
  valid_size: 2
  clip_frames: 32
model:
  upsample_factors: [4, 4, 2, 2, 4]
  mel_channels: 192
  up_channels: [192, 128, 80, 48, 8]
  down_channels: [4, 24, 32, 48, 64]
  audio_deviation: 0.1
training:
  optimizer: soap
  lr: 2e-3
  warmup_steps: 50
  lr_half_life: 4000
  average_decay: 0.995
  spectral_weight: 3
  valid_interval: 500
  save_interval: 500
  max_iteration: 7000
