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
      - .wauc/library: {cache: false, persist: true}
      - .wauc/pipelines: {cache: false, persist: true}
      - .wauc/store: {cache: false, persist: true}

  prepare:
    foreach: ${study.datasets}
    do:
      cmd: wauc prepare '${item}'
      deps:
        - .wauc/inputs/datasets/${item}.json
        - .wauc/sources/${item}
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
      - .wauc/pipelines
    outs:
      - model
      - reports/index.html: {cache: false}
      - reports/results.csv: {cache: false}
      - reports/compute.csv: {cache: false}
      - reports/tables.md: {cache: false}
      - reports/tables.tex: {cache: false}
      # A link to the tracking store, so that a deleted store is rebuilt.
      - .wauc/tracked: {cache: false, persist: true}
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
