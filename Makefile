PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
# The tests start many processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
RUNTIME := .venv/.runtime
INSTALLED := .venv/.installed
# LibAUC is no dependency. Only its benchmark finds it, in this folder.
LIBAUC := build/libauc
# pip remarks on every editable install, and on each package that one of your indexes lacks. A failure shows it all.
PIP_INSTALL = $(BIN)/pip install --quiet $(1) 2>.venv/pip.log || { cat .venv/pip.log >&2; exit 1; }

.PHONY: repro test quick revisions lint chaos bench arena field truth hidden-labels libauc

repro: $(RUNTIME)
	@# An unpacked archive has no Git repository, and DVC must be told.
	@git rev-parse --git-dir >/dev/null 2>&1 || $(BIN)/dvc config --local core.no_scm true
	$(BIN)/dvc repro

test: $(INSTALLED)
	@# A third worker uses the core that the others leave idle while they wait for Ray or a server.
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

quick: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'not slow and not chaos'

revisions: $(INSTALLED)
	PYTHONPATH=tests/support $(BIN)/python tests/sweep/test_revisions.py

chaos: $(INSTALLED)
	$(BIN)/pytest -m chaos -n 2

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ONLY)

arena: $(INSTALLED)
	$(BIN)/python -m benchmarks.savings.arena $(or $(TABLES),$(error Name the folder of tables: make arena TABLES=DIR)) $(OPTIONS)

field: $(INSTALLED)
	$(BIN)/python -m benchmarks.savings.field $(or $(TASKS),$(error Name the folder of tasks: make field TASKS=DIR)) $(OPTIONS)

truth: $(INSTALLED)
	$(BIN)/python -m benchmarks.truth.promises $(OPTIONS)

hidden-labels: $(INSTALLED)
	$(BIN)/python -m benchmarks.savings.hidden_labels $(or $(TABLES),$(error Name the folder of tables: make hidden-labels TABLES=DIR)) $(OPTIONS)

libauc: $(INSTALLED) $(LIBAUC)
	PYTHONPATH=$(LIBAUC) $(BIN)/python -m benchmarks.beside_libauc $(or $(CIFAR),$(error Name CIFAR-10's archive or folder: make libauc CIFAR=PATH)) $(OPTIONS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@# The python3 that comes with a Mac is too old, and would stay in .venv.
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("wauc needs Python 3.11 or later. Name one, as in: make repro PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	@# The pip that comes with Python is often years old, and much slower.
	@$(call PIP_INSTALL,--upgrade pip setuptools)

$(RUNTIME): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing wauc in .venv. pip's messages go to .venv/pip.log."
	@# Python compiles the modules that are used as it imports them, and those are a small part of all.
	@$(call PIP_INSTALL,--no-compile --constraint constraints.txt --editable .)
	@touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing wauc and its development tools in .venv. pip's messages go to .venv/pip.log."
	@$(call PIP_INSTALL,--constraint constraints.txt --editable '.[dev]')
	@touch $@ $(RUNTIME)

$(LIBAUC): | $(BIN)/pip
	@# Its ResNet's package imports the other three. Its other requirements are in .venv already, or are not imported.
	@$(call PIP_INSTALL,--no-deps --target $@ libauc==2.0.1 torch_geometric==2.8.1 ogb==1.3.6 xxhash==4.1.0)
