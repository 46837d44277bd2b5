# A VITS that learns on a CPU. With --init, `model` gives way to that voice's network, and the rest
# fine-tunes it; docs/voices.md says how well. Keys that are left out are as in config.yaml.
data:
  batch_size: 2
  valid_size: 4
  clip_frames: 48
model:
  channels: 64
  latent_channels: 64
  encoder_layers: 3
  encoder_conv_channels: 256
  stochastic_durations: false
  duration_channels: 64
  flow_layers: 2
  decoder_channels: 128
  upsample_factors: [8, 8, 4]
  upsample_kernel_sizes: [16, 16, 8]
  block_kernel_sizes: [3, 5, 7]
  block_dilations: [[1, 2], [2, 6], [3, 12]]
  block_pairs: false
scaffold:
  posterior_layers: 4
  posterior_input: log
  discriminator_channels: 64
  discriminator_periods: [2, 3, 5]
training:
  lr: 2e-4
  lr_half_life: 0
  warmup_steps: 20
  average_decay: 0.98
  imitation_steps: 2000
  imitation_lr_factor: 7
  frozen_steps: 100
  decoder_steps: 500
  thaw_steps: 50
  valid_interval: 200
  save_interval: 100
  max_iteration: 2700
