# AlignTTS at the paper's sizes. It wants a GPU and days of training. These are also the defaults.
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
  channels: 768
  encoder_layers: 6
  encoder_conv_channels: 768
  decoder_layers: 6
  decoder_conv_channels: 768
training:
  lr: 1e-4
  warmup_steps: 4000
  alignment_steps: 40000
  decoder_steps: 40000
  joint_steps: 80000
  valid_interval: 1000
  save_interval: 10000
  max_iteration: 240000
