# All settings are in params.yaml. `check` validates them, links your files under .inputs/, and writes a digest of
# what each later stage depends on. So a change reruns only the stages that it touches.
stages:
  check:
    cmd: wauc check
    deps:
      - params.yaml
    params:  # Other keys stay out of dvc.lock, as they may hold a path or a password.
      - study.datasets
      - study.methods
    outs:
      # An edit to a linked file shows as a change to one of these, and so runs the stage again.
      - .inputs/files: {cache: false}
      - .inputs/metrics: {cache: false}
      - .inputs/digests: {persist: true}

  prepare:
    foreach: ${study.datasets}
    do:
      cmd: wauc prepare '${item}'
      deps:
        - .inputs/digests/datasets/${item}
        - .inputs/sources/${item}
      outs:
        - data/${item}

  # trials/, tune/ and mlflow.db gather the work of every run, so they are no outputs: a checkout would undo them.
  sweep:
    cmd: wauc sweep
    deps:
      - data
      - .inputs/digests/sweep
      - .inputs/files
      - .inputs/rerun
    outs:
      - sweep.json
      - trials-used: {persist: true}

  report:
    cmd: wauc report
    deps:
      - sweep.json
      - trials-used
      - .inputs/digests/report
    outs:
      - model
      - reports/index.html
      - reports/results.csv
      - reports/trials.csv
      - reports/segments.csv
      - reports/compute.csv
      - reports/tables.md
      - reports/tables.tex
      - reports/paper
    metrics:
      - reports/metrics.json
    plots:
      - reports/savings.csv: {template: bar_horizontal, x: savings, y: result}
      - reports/cost.csv: {template: bar_horizontal, x: cost, y: result}
      - reports/wauc.csv: {template: bar_horizontal, x: wauc, y: result}
      - reports/auc.csv: {template: bar_horizontal, x: auc, y: result}
      - reports/plots

  analyse:
    foreach: ${study.analyses}
    do:
      cmd: wauc analyse '${item}'
      deps:
        - sweep.json
        - .inputs/digests/report
      outs:
        - analyses/${item}/results.csv
      plots:
        - analyses/${item}/plots
