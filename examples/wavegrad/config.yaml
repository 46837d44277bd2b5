# The paper's WaveGrad Base, at a hop of 256. It wants GPUs and days. These are also the defaults.
# For the paper's 24 kHz, set sample_rate 24000, n_fft 2048, win_length 1200, hop_length 300,
# fmin 20, fmax 12000, n_mels 128 and upsample_factors [5, 5, 3, 2, 2].
data:
  batch_size: 256
  valid_size: 16
  clip_frames: 24
  sample_rate: 22050
  n_fft: 1024
  win_length: 1024
  hop_length: 256
  fmin: 0
  fmax: 8000
  n_mels: 80
model:
  upsample_factors: [4, 4, 4, 2, 2]
  mel_channels: 768
  up_channels: [512, 512, 256, 128, 128]
  down_channels: [32, 128, 128, 256, 512]
training:
  lr: 2e-4
  valid_interval: 1000
  save_interval: 10000
  max_iteration: 1000000
