PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
METADATA := pyproject.toml setup.cfg constraints.txt

.PHONY: demo test test-gpu lint bench

demo: .venv/.installed
	$(BIN)/arena league run connect4 --minutes 2

test: lint
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist worksteal

test-gpu: .venv/.installed-dev
	$(BIN)/pytest --gpu -rs tests/cuda
	$(BIN)/python -m benchmarks.gpu

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(INSTALL) pgx
	$(BIN)/python -m benchmarks.simulation
	$(BIN)/python -m benchmarks.league
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.evaluation
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.growth

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: $(METADATA) | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: $(METADATA) | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed
