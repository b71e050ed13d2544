  # This makes no stage. If Hydra has put its own settings in place of params.yaml, DVC stops here and prints the name.
  If Hydra has replaced params.yaml, run `dvc exp run --no-hydra`:
    matrix: {dataset: "${study.datasets}", none: []}
    cmd: wauc check
