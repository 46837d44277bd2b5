# For a minute or two of one speaker. Keys that are left out are as in config.yaml.
data:
  batch_size: 4
  valid_size: 0
model:
  n_components: 1
training:
  guide_steps: 100
  max_iteration: 200
