# The protocol of Shao et al. (2023): ResNet-18 from scratch on six long-tailed CIFAR subsets.
study:
  name: cifar-lt
  datasets: [cifar10-lt-1, cifar10-lt-2, cifar10-lt-3, cifar100-lt-1, cifar100-lt-2, cifar100-lt-3]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log,
            wauc-gau-anchored, wauc-log-anchored, pauci-narrow, ce-faster]
  costs: ["normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)"]
  seeds: 3
  select_by: cost
  thresholds: empirical
  analyses: []

train:
  model: resnet18
  epochs: 50
  batch_size: 256
  positive_share: 0.2
  augment: true
  optimizer: sgd
  schedule: one-cycle

sweep:
  trials: 20
  search: random
  scheduler: null
  space:
    # The paper's literal method. It gives no rate for the thresholds, so that runs from its authors' script's up to 1.
    wauc-gau: {anchor: 0, inner_rate: {low: 2.0e-5, high: 1, log: true, default: 2.0e-5}}
    wauc-log: {anchor: 0, inner_rate: {low: 2.0e-5, high: 1, log: true, default: 2.0e-5}}
    # The ranges of its appendix B.4, which are the other methods' defaults. Settings with k^3 > m are drawn again.
    pauci: {k: {low: 1, high: 10}, nu: {low: 0, high: 1, log: false}, c1: {low: 0, high: 1}}
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null

tracking:
  uri: null

# An archive, its unpacked folder, the Hugging Face parquet files or class folders. null downloads the archive.
sources:
  cifar10: null
  cifar100: null

recipes:
  # The paper's rates end at 0.01, where cross-entropy wants more. That alone would favour a loss with a larger gradient.
  ce-faster:
    method: ce
    label: CE (faster)
    group: Ours
    space: {lr: {low: 0.01, high: 0.3, log: true, default: 0.1}}
  wauc-gau-anchored:
    method: wauc-gau
    label: WAUC-Gau (anchored)
    group: Ours
    space: {anchor: {low: 0.5, high: 5, log: true, default: 1}, inner_rate: {low: 0.1, high: 1, default: 1}}
  wauc-log-anchored:
    method: wauc-log
    label: WAUC-Log (anchored)
    group: Ours
    space: {anchor: {low: 0.5, high: 5, log: true, default: 1}, inner_rate: {low: 0.1, high: 1, default: 1}}
  # Much of the paper's ranges saturates the scores, so this row searches the part that does not.
  pauci-narrow:
    method: pauci
    label: PAUCI (narrow)
    group: Ours
    space: {k: {low: 2, high: 4}, nu: {low: 0.01, high: 0.1, log: true}, c1: {low: 0.5, high: 1}}
  # Add this to study.methods to fine-tune a pretrained model. So short a run wants a high mean rate, and no decay.
  pretrained:
    method: ce
    label: CE (pretrained)
    group: Ours
    train: {model: timm/resnet18.a1_in1k, input_size: 64, epochs: 4, optimizer: adamw, schedule: constant}
    space: {lr: {low: 0.0005, high: 0.005}}
    thresholds: auto
