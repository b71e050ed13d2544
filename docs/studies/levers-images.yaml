# One training lever at a time, on a pretrained ResNet-18 at CIFAR's own 32 pixels.
study:
  name: levers-images
  datasets: [cifar10-lt-1]
  methods: [ce, sgd, cosine, constant, averaged, empirical, calibrated, faster, constant-averaged, ensemble]
  costs: ["normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)"]
  seeds: 3
  ensemble_size: 3
  analyses: []

train:
  model: timm/resnet18.a1_in1k
  epochs: 3

sweep:
  trials: 1

sources:
  cifar10: null

recipes:
  sgd: {method: ce, train: {optimizer: sgd}, space: {lr: 0.1}}
  cosine: {method: ce, train: {schedule: cosine}}
  constant: {method: ce, train: {schedule: constant}}
  averaged: {method: ce, train: {average_weights: true}}
  empirical: {method: ce, thresholds: empirical}
  calibrated: {method: ce, thresholds: calibrated}
  # A schedule halves the mean rate, so its peak must be tried higher.
  faster: {method: ce, vary: {lr: [0.005, 0.01]}}
  constant-averaged: {method: ce, train: {schedule: constant, average_weights: true}}
