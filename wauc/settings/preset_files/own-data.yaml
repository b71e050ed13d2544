# Your own table. `wauc compare` fills this in. docs/settings.md lists every key.
study:
  name: own-data
  datasets: [mine]
  methods: [gbdt, logistic, catboost, forest, tabm, ce, wauc-gau, ensemble]
  costs: ["uniform(0,1)"]
  folds: 5
  seeds: 1
  select_by: log-loss
  thresholds: calibrated
  ensemble_size: 10
  refit: true
  sample: true
  analyses: []

train:
  model: auto
  features: typed
  epochs: 20
  batch_size: 256
  optimizer: adamw
  schedule: one-cycle
  early_stopping: true

sweep:
  trials: 3
  race: true
  time_budget: null
  search: random
  scheduler: null
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null

tracking:
  uri: null

datasets:
  mine:
    path: mine.csv
    label: label
