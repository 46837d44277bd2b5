# The recipe that finished waveflow-mini; docs/bundled-vocoders.md says what it started from. It suits
# fine-tuning with `--init waveflow-mini`, which gives the network. Other keys are as in config.yaml.
data:
  batch_size: 2
  valid_size: 2
  clip_frames: 24
training:
  optimizer: soap
  lr: 1e-3
  warmup_steps: 50
  lr_half_life: 1000
  max_grad_norm: 2
  average_decay: 0.99
  spectral_weight: 10
  valid_interval: 200
  save_interval: 200
  max_iteration: 1000
