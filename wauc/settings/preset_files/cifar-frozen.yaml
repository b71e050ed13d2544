# The grid of Shao et al. (2023), with their searches, on the features of a PRETRAINED, frozen backbone.
study:
  name: cifar-frozen
  datasets: [cifar10-lt-1, cifar10-lt-2, cifar10-lt-3, cifar100-lt-1, cifar100-lt-2, cifar100-lt-3]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log,
            wauc-gau-anchored, wauc-log-anchored, pauci-narrow, tailored, ce-faster, tailored-faster, ensemble]
  costs: ["normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)"]
  seeds: 3
  select_by: cost
  thresholds: auto
  analyses: []

train:
  model: mlp
  hidden: [128]
  epochs: 10
  batch_size: 256
  positive_share: 0.2
  optimizer: sgd
  schedule: one-cycle

sweep:
  trials: 6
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

# This backbone needs `pip install 'wauc[transformers]'`.
datasets:
  cifar10-lt-1: {backbone: facebook/dinov2-small, backbone_size: 112}
  cifar10-lt-2: {backbone: facebook/dinov2-small, backbone_size: 112}
  cifar10-lt-3: {backbone: facebook/dinov2-small, backbone_size: 112}
  cifar100-lt-1: {backbone: facebook/dinov2-small, backbone_size: 112}
  cifar100-lt-2: {backbone: facebook/dinov2-small, backbone_size: 112}
  cifar100-lt-3: {backbone: facebook/dinov2-small, backbone_size: 112}

recipes:
  # The paper's rates end at 0.01. The anchor's gradient is several times cross-entropy's, so that alone would favour it.
  ce-faster:
    method: ce
    label: CE (faster)
    group: Ours
    space: {lr: {low: 0.01, high: 0.3, log: true, default: 0.05}}
  tailored: {method: tailored, group: Ours}
  tailored-faster:
    method: tailored
    label: tailored (faster)
    group: Ours
    space: {lr: {low: 0.01, high: 0.3, log: true, default: 0.05}}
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
