# All settings are in params.yaml. `check` validates them, and writes under .wauc/ the part of them,
# and links to the files and code, that each later stage depends on.
stages:
  check:
    cmd: wauc check
    deps:
      - params.yaml
    # Other sections stay out of dvc.lock, as a URI in them may hold a password.
    params:
      - study
    outs:
      - .wauc/inputs: {cache: false}
      # Each lies behind a link, and goes missing when that link needs to be made again.
      - .wauc/library/py.typed: {cache: false, persist: true}
      - .wauc/pipelines/py.typed: {cache: false, persist: true}
      - .wauc/records/store.json: {cache: false, persist: true}

  prepare:
    foreach: ${study.datasets}
    do:
      cmd: wauc prepare '${item}'
      deps:
        - .wauc/inputs/datasets/${item}.json
        - .wauc/sources/${item}
        - .wauc/library/data
        - .wauc/pipelines/data
      outs:
        - data/${item}

  # Trial records are no output of this stage: DVC would delete them before every run.
  sweep:
    cmd: wauc sweep
    deps:
      - data
      - .wauc/inputs/sweep
      - .wauc/records
      - .wauc/library
      - .wauc/pipelines/records
      - .wauc/pipelines/sweep
    outs:
      - sweep.json: {cache: false}

  report:
    cmd: wauc report
    deps:
      - sweep.json
      - .wauc/inputs/report.json
      - .wauc/library
      - .wauc/pipelines
    outs:
      - model
      - reports/index.html: {cache: false}
      - reports/results.csv: {cache: false}
      - reports/compute.csv: {cache: false}
      - reports/tables.md: {cache: false}
      - reports/tables.tex: {cache: false}
      # Listed so that a deleted store is rebuilt. With `persist`, DVC never removes it.
      - mlflow.db: {cache: false, persist: true}
    metrics:
      - reports/metrics.json: {cache: false}
    plots:
      - reports/savings.csv: {cache: false, template: bar_horizontal, x: savings, y: result}
      - reports/plots: {cache: false}

  analyse:
    foreach: ${study.analyses}
    do:
      cmd: wauc analyse '${item}'
      deps:
        - sweep.json
        - .wauc/pipelines/analyses
      outs:
        - analyses/${item}/results.csv: {cache: false}
      plots:
        - analyses/${item}/plots: {cache: false}
