# Deep AUC maximisation against cross-entropy: ResNet-18 from scratch, at three shares of positives.
study:
  name: auc-max-deep
  datasets: [cifar10-rare, cifar10-mild, cifar10-balanced]
  methods: [ce, pga, ppd-sg, ppd-adagrad, aucm]
  costs: ["beta(2,4)"]
  seeds: 3
  select_by: auc
  thresholds: auto
  analyses: [convergence]

train:
  model: resnet18
  epochs: 16
  batch_size: 128
  augment: true
  optimizer: sgd
  schedule: cosine

sweep:
  trials: 8
  search: random
  scheduler: null
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null
  space:
    ce: {lr: {low: 0.001, high: 1.0, default: 0.1}}  # as wide a range as its rivals get

tracking:
  uri: null

# An archive, its unpacked folder, the Hugging Face parquet files or class folders. null downloads the archive.
sources:
  cifar10: null

# All three hold the images of long-tailed CIFAR-10, and differ in which classes are positive.
datasets:
  cifar10-rare: {kind: cifar10, positive: [5]}  # 3%: dogs
  cifar10-mild: {kind: cifar10, positive: [2, 3, 4, 6]}  # 30%: birds, cats, deer and frogs
  cifar10-balanced: {kind: cifar10, positive: [1, 2, 3, 5]}  # 50%: cars, birds, cats and dogs
