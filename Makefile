PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: repro test lint chaos bench arena

repro: $(INSTALLED)
	@# An unpacked archive has no Git repository, and DVC must be told.
	@git rev-parse --git-dir >/dev/null 2>&1 || $(BIN)/dvc config --local core.no_scm true
	$(BIN)/dvc repro

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile

chaos: $(INSTALLED)
	$(BIN)/pytest -m chaos -n 2

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

arena: $(INSTALLED)
	$(BIN)/python -m benchmarks.arena $(or $(TABLES),$(error Name the folder of tables: make arena TABLES=DIR)) $(OPTIONS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
