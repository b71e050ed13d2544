# All classes of the long-tailed CIFAR sets, on the features of a pretrained, frozen backbone.
study:
  name: cifar-classes
  datasets: [cifar10-lt, cifar100-lt]
  methods: [ce, bce, wauc-gau]
  costs: [errors, balanced]
  seeds: 3
  select_by: log-loss
  thresholds: calibrated
  analyses: []

train: {model: mlp, hidden: [128], epochs: 10, batch_size: 256, optimizer: adamw, schedule: one-cycle}
sweep: {trials: 4}
sources: {cifar10: null, cifar100: null}

datasets:
  cifar10-lt: {backbone: timm/resnet18.a1_in1k, backbone_size: 64}
  cifar100-lt: {backbone: timm/resnet18.a1_in1k, backbone_size: 64}
