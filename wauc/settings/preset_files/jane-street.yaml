# Which trades to take, with the costs that the trades themselves carry: the methods of Shao et al. (2023), on an MLP.
study:
  name: jane-street
  datasets: [jane-street]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log,
            wauc-gau-anchored, wauc-log-anchored, pauci-narrow, ce-adamw, gbdt, ensemble]
  costs: [from-data]
  seeds: 3
  select_by: profit  # `cost` would count a wrong small trade like a wrong large one
  thresholds: auto
  analyses: []

train:
  model: mlp
  hidden: [128, 64]
  epochs: 10
  batch_size: 1024
  optimizer: sgd  # the paper's, and the one whose rate and weight decay have the ranges of its appendix B.4
  schedule: one-cycle

sweep:
  trials: 8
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

# train.csv or train.parquet of either competition, or the folder that holds it.
sources:
  jane_street: raw/jane-street

datasets:
  jane-street:
    gap_days: 5  # left out between the splits
    first_day: 0

recipes:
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
  # The usual way to train a small network, in case the paper's optimiser and rates hold cross-entropy back.
  ce-adamw:
    method: ce
    label: CE (AdamW)
    group: Ours
    train: {optimizer: adamw}
