# The paper's VITS. It wants a GPU and days of training. These are also the defaults.
data:
  batch_size: 32
  valid_size: 16
  clip_frames: 32
  sample_rate: 22050
  n_fft: 1024
  win_length: 1024
  hop_length: 256
  fmin: 0
  fmax: 11025
  n_mels: 80
model:
  channels: 192
  latent_channels: 192
  encoder_layers: 6
  stochastic_durations: true
  n_flows: 4
  flow_layers: 4
  decoder_channels: 512
  upsample_factors: [8, 8, 2, 2]
  upsample_kernel_sizes: [16, 16, 4, 4]
  block_kernel_sizes: [3, 7, 11]
  block_dilations: [[1, 3, 5], [1, 3, 5], [1, 3, 5]]
scaffold:
  posterior_layers: 16
  discriminator_channels: 1024
training:
  lr: 2e-4
  lr_half_life: 1100000
  valid_interval: 1000
  save_interval: 10000
  max_iteration: 800000
