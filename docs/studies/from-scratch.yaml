# Five losses on ResNet-18 from scratch. Only the rate is searched, and each loss gets the same three.
study:
  name: from-scratch
  datasets: [cifar10-lt-1]
  methods: [ce, bce, tailored, wauc-gau, wauc-gau-anchored]
  costs: ["normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)"]
  seeds: 3
  select_by: cost
  thresholds: empirical
  analyses: []

# AdamW's steps do not depend on a loss's scale, as SGD's do.
train:
  model: resnet18
  epochs: 7
  optimizer: adamw
  schedule: one-cycle

sweep:
  trials: 3
  seed: 69
  space:
    all: {lr: {low: 0.0003, high: 0.01, default: 0.002}, weight_decay: 0.01}
    bce: {beta: 0.999}
    tailored: {floor: 0.15, width: 0.7}
    wauc-gau: {anchor: 0, beta: 7, bandwidth: 0.2, inner: smooth, inner_rate: 1}

sources:
  cifar10: null

recipes:
  wauc-gau-anchored:
    method: wauc-gau
    space: {anchor: 1}
