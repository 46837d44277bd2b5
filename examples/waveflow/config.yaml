# The paper's 64-channel WaveFlow, 5.9 million parameters. It wants a GPU and days of training.
# These are also the defaults. The official LJ Speech checkpoint differs in `channels: 128`.
data:
  batch_size: 8
  valid_size: 16
  clip_frames: 65
  sample_rate: 22050
  n_fft: 1024
  win_length: 1024
  hop_length: 256
  fmin: 0
  fmax: 8000
  n_mels: 80
model:
  upsample_factors: [16, 16]
  n_flows: 8
  n_layers: 8
  n_group: 16
  channels: 64
  kernel_size: [3, 3]
  sigma: 1.0
training:
  lr: 2e-4
  valid_interval: 1000
  save_interval: 10000
  max_iteration: 3000000
