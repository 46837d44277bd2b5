# The network of `waveflow-mini`, 0.9 million parameters, with a recipe that learns on a CPU.
# Keys that are left out are as in config.yaml.
data:
  batch_size: 4
  valid_size: 8
  clip_frames: 12
model:
  n_flows: 6
  n_layers: 6
  n_group: 8
  channels: 32
  audio_gain: 10
training:
  lr: 2e-3
  warmup_steps: 50
  lr_half_life: 3000
  max_grad_norm: 2
  average_decay: 0.99
  spectral_weight: 4
  spectral_start: 2000
  valid_interval: 250
  save_interval: 250
  max_iteration: 10000
