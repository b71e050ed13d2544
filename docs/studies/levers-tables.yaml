# One training lever at a time, on two real tables. `ce` has the defaults: AdamW, one-cycle and `auto` thresholds.
study:
  name: levers-tables
  datasets: [bank, randhie]
  methods: [ce, sgd, cosine, constant, averaged, empirical, calibrated, ensemble]
  costs: ["normal(0.5,1)", "uniform(0.5,1)", "beta(2,4)"]
  seeds: 5
  analyses: []

sweep:
  trials: 8

datasets:
  bank: {path: raw/bank-marketing.csv.gz, label: "y", drop: [duration]}

recipes:
  # The paper's range of rates would hold SGD back.
  sgd: {method: ce, train: {optimizer: sgd}, space: {lr: {low: 0.003, high: 0.5, default: 0.05}}}
  cosine: {method: ce, train: {schedule: cosine}}
  constant: {method: ce, train: {schedule: constant}}
  averaged: {method: ce, train: {average_weights: true}}
  empirical: {method: ce, thresholds: empirical}
  calibrated: {method: ce, thresholds: calibrated}
