# Each target sets up what it needs, in .venv.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test check generate peers benchmark endurance papers

demo: .venv/.product
	$(BIN)/fedloom demo

test: .venv/.development
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

check: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests fail when either of these is out of date.
generate: .venv/.development
	$(BIN)/python protos/generate.py
	$(BIN)/python docs/generate.py

peers:
	bash benchmarks/install_peers.sh

# `network` makes network namespaces, so it needs root.
BENCHMARKS ?= features sizes paillier regression trees psi scaling rounds reading online network
benchmark: .venv/.development
	set -e; for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done

endurance: .venv/.development
	$(BIN)/python benchmarks/faults.py
	$(BIN)/python benchmarks/capacity.py

papers: .venv/.development
	$(BIN)/python benchmarks/fedgen.py
	$(BIN)/python benchmarks/personalisation.py
	$(BIN)/python benchmarks/pvfed.py
	$(BIN)/python benchmarks/transfer.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.development: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ .venv/.product
