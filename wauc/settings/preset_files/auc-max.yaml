# Fast AUC maximisation: the one-pass linear methods, and the deep ones against cross-entropy.
study:
  name: auc-max
  datasets: [randhie-3, randhie-30, randhie-50]
  methods: [pdsg, pdsg-l1, fsauc, opauc, ce, pga, ppd-sg, ppd-adagrad, aucm]
  costs: ["beta(2,4)"]
  seeds: 5
  select_by: auc
  thresholds: auto
  analyses: [convergence, rates]

# The one-pass methods always train a linear model, and an epoch is a share of their one pass.
train:
  model: auto
  epochs: 20
  batch_size: 128
  optimizer: sgd
  schedule: cosine

sweep:
  trials: 16
  search: random
  scheduler: null
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null
  space:
    ce: {lr: {low: 0.001, high: 1.0, default: 0.1}}  # as wide a range as its rivals get

tracking:
  uri: null

sources:
  cifar10: null
  cifar100: null

# Named for their rough percentage of positives.
datasets:
  randhie-3: {kind: randhie, at_least: 13}
  randhie-30: {kind: randhie, at_least: 4}
  randhie-50: {kind: randhie, at_least: 2}
