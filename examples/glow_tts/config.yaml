# The paper's Glow-TTS. It wants a GPU and days of training. These are also the defaults.
data:
  batch_size: 32
  valid_size: 16
  sample_rate: 22050
  n_fft: 1024
  win_length: 1024
  hop_length: 256
  fmin: 0
  fmax: 8000
  n_mels: 80
model:
  channels: 192
  encoder_layers: 6
  encoder_conv_channels: 768
  relative_window: 4
  n_flows: 12
  flow_channels: 192
  flow_layers: 4
  flow_kernel_size: 5
training:
  lr: 1e-3
  warmup_steps: 4000
  lr_half_life: 60000
  valid_interval: 1000
  save_interval: 10000
  max_iteration: 240000
