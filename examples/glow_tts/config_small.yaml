# A Glow-TTS that learns on a CPU. Keys that are left out are as in config.yaml.
data:
  batch_size: 4
  valid_size: 0
model:
  channels: 96
  encoder_layers: 2
  encoder_conv_channels: 192
  duration_channels: 96
  n_flows: 4
  flow_channels: 64
  flow_layers: 2
training:
  lr: 3e-3
  warmup_steps: 30
  lr_half_life: 600
  guide_steps: 150
  prenet_dropout: 0.1
  encoder_dropout: 0.05
  flow_dropout: 0
  valid_interval: 200
  save_interval: 200
  max_iteration: 800
