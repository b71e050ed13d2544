# Which trades to take, with the costs that the trades themselves carry.
study:
  name: jane-street
  datasets: [jane-street]
  methods: [ce, bce, exauc, sqauc, nwauc, pauc-poly, pauc-exp, pauci, cs-hinge, adacos, ecl, wauc-gau, wauc-log, gbdt,
            ensemble]
  costs: [from-data]
  seeds: 3
  select_by: cost
  thresholds: auto
  analyses: []

train:
  model: mlp
  hidden: [128, 64]
  epochs: 10
  batch_size: 1024
  optimizer: adamw
  schedule: one-cycle

sweep:
  trials: 8
  search: random
  asha: false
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
