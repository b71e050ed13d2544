# Your own images. `wauc compare` fills this in. docs/settings.md lists every key.
study:
  name: own-images
  datasets: [mine]
  methods: [ce, bce, sqauc, cs-hinge, wauc-gau, aucm, gbdt, ensemble]
  costs: ["uniform(0,1)"]
  seeds: 3
  select_by: cost
  thresholds: auto
  analyses: []

train:
  model: auto
  epochs: 20
  batch_size: 256
  optimizer: adamw
  schedule: one-cycle

sweep:
  trials: 8
  search: random
  scheduler: null
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null

tracking:
  uri: null

datasets:
  mine:
    path: mine  # with a folder for each class
