# The recipe of aligner-en. It learns on a CPU in minutes. All but `lag` are also the defaults.
data:
  batch_size: 8
  valid_size: 8
  language: en-us
  sample_rate: 16000
  n_fft: 512
  win_length: 400
  hop_length: 160
  fmin: 60
  fmax: 7600
  n_mels: 32
model:
  n_states: 3
  n_components: 4
  n_cepstra: 13
training:
  lr: 0.03
  lr_half_life: 250
  guide_steps: 200
  valid_interval: 100
  save_interval: 100
  max_iteration: 600
synthesis:
  lag: 0.01
