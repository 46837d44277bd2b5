# The recipe of wavegrad-mini, which learns on a CPU. Keys that are left out are as in config.yaml.
data:
  batch_size: 2
  valid_size: 2
  clip_frames: 32
model:
  mel_channels: 256
  up_channels: [160, 112, 48, 24, 12]
  down_channels: [8, 16, 32, 48, 64]
  audio_deviation: 0.1
training:
  lr: 1.5e-3
  warmup_steps: 50
  lr_half_life: 3500
  average_decay: 0.995
  spectral_weight: 1
  spectral_start: 1500
  valid_interval: 500
  save_interval: 500
  max_iteration: 11000
