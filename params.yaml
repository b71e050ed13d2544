# Real data that ships inside the dependencies. docs/settings.md lists every key.
study:
  name: quickstart
  datasets: [members, digits]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log, gbdt,
            ensemble]
  costs: ["miss=200..600,alarm=50", "uniform(0.5,1)"]  # in money, and one of the paper's
  folds: 5  # for tables; images keep a single split
  seeds: 1
  select_by: log-loss
  thresholds: calibrated
  refit: true
  analyses: []

train:
  model: auto
  epochs: 10
  batch_size: 256
  optimizer: adamw
  schedule: one-cycle

sweep:
  trials: 3
  search: random
  scheduler: null
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null

tracking:
  uri: null

sources:
  cifar10: null
  cifar100: null
  jane_street: null

datasets:
  members:
    at_least: 8  # doctor visits in the next year that make a row positive
    train: {batch_size: 512, epochs: 8}
  digits:
    positive: [8]
    split: [0.4, 0.2, 0.4]  # the images are few, so a fair test needs many of them
    train: {batch_size: 64, augment: false}  # a mirrored digit is another shape
