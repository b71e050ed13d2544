# The further studies of Shao et al. (2023): sensitivity, the penalty problem's gap, and robustness.
study:
  name: sensitivity
  datasets: [randhie]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log,
            smoothing, steps, kernel, problem]
  costs: ["normal(0.5,1)"]
  seeds: 5
  select_by: cost
  thresholds: empirical
  analyses: [sensitivity, penalty-gap, robustness]

train:
  model: auto
  epochs: 10
  batch_size: 256
  optimizer: adamw
  schedule: one-cycle

sweep:
  trials: 4
  search: random
  scheduler: null
  space:
    # The paper's literal method. It gives no rate for the thresholds, so that runs from its authors' script's up to 1.
    wauc-gau: {anchor: 0, inner_rate: {low: 2.0e-5, high: 1, log: true, default: 2.0e-5}}
    wauc-log: {anchor: 0, inner_rate: {low: 2.0e-5, high: 1, log: true, default: 2.0e-5}}
  cpus_per_trial: 1
  gpus_per_trial: auto
  address: null

tracking:
  uri: null

sources:
  cifar10: null
  cifar100: null

# Each value under `vary` is a row. The settings that are left open are tuned for each.
recipes:
  smoothing:
    method: wauc-gau
    label: WAUC-Gau
    group: Smoothing
    space: {inner: smooth, bandwidth: 0.2}
    vary: {beta: [3, 5, 7, 9, 11]}
  # The inner steps and the inner problem act only on thresholds that move, so those rows have a high `inner_rate`.
  steps:
    method: wauc-gau
    label: WAUC-Gau
    group: Inner steps
    space: {inner: smooth, beta: 7, bandwidth: 0.2, inner_rate: {low: 0.1, high: 1, default: 1}}
    vary: {inner_steps: [2, 4, 6, 8, 10]}
  kernel:
    method: wauc-gau
    label: WAUC-Gau
    group: Bandwidth
    space: {inner: smooth, beta: 7}
    vary: {bandwidth: [0.1, 0.2, 0.3, 0.4, 0.5]}
  problem:
    method: wauc-gau
    label: WAUC-Gau
    group: Inner problem
    space: {beta: 7, bandwidth: 0.2, inner_rate: {low: 0.1, high: 1, default: 1}}
    vary: {inner: [smooth, penalty]}
