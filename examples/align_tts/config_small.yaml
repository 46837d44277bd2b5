# An AlignTTS that learns on a CPU. Keys that are left out are as in config.yaml.
data:
  batch_size: 2
  valid_size: 0
model:
  channels: 96
  encoder_layers: 2
  encoder_conv_channels: 192
  decoder_layers: 2
  decoder_heads: 1
  decoder_conv_channels: 192
training:
  lr: 3e-3
  warmup_steps: 30
  lr_half_life: 800
  dropout: 0
  guide_steps: 150
  alignment_steps: 250
  decoder_steps: 350
  joint_steps: 400
  valid_interval: 200
  save_interval: 200
  max_iteration: 1200
