PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
MAKEFLAGS += --no-print-directory
METADATA := pyproject.toml setup.cfg constraints.txt

PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal
# Packages are installed without bytecode, which is then written for the modules that get imported.
export PYTHONDONTWRITEBYTECODE :=

.PHONY: demo quick test exhaustive learning pytest test-lowest test-gpu lint bench

demo: .venv/.installed
	$(BIN)/arena league run connect4 --minutes 2

# Before each commit. It keeps its compiled kernels, so only the first run is slow.
quick: .venv/.installed-dev
	ARENA_CACHE_DIR="$${ARENA_CACHE_DIR:-$(CURDIR)/.kernel_cache}" $(MAKE) --jobs 2 lint pytest TIER='not (slow or exhaustive or learning)'

# What CI runs, with a cold kernel cache.
test: .venv/.installed-dev
	$(MAKE) --jobs 2 lint pytest TIER='not (exhaustive or learning)'

# Further, larger cases: mostly the games that take longest to compile.
exhaustive:
	$(MAKE) pytest TIER=exhaustive

# Long checks that agents learn, over three seeds.
learning:
	$(MAKE) pytest TIER=learning

pytest: .venv/.installed-dev
	$(PYTEST) -m '$(TIER)'

# The league on the oldest releases that pyproject.toml allows, but for torch and Numba.
test-lowest: .venv/.installed-dev
	$(BIN)/pip install --quiet --no-compile --upgrade --target .venv/lowest $$(sed -nE \
		'/^dependencies/,/^]/{/torch|numba/d;s/ *"(.*)>=([0-9.]+)".*/\1~=\2.0/p}' pyproject.toml)
	rm -rf .venv/lowest-run
	PYTHONPATH=.venv/lowest $(BIN)/arena league run rps --rounds 1 --out .venv/lowest-run
	PYTHONPATH=.venv/lowest $(BIN)/arena league resume .venv/lowest-run --rounds 2
	PYTHONPATH=.venv/lowest $(BIN)/arena league report .venv/lowest-run

# In the active interpreter, as a machine with a card has its own torch, and often no network.
test-gpu:
	$(PYTHON) -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(PYTHON) -m pytest --gpu -rs tests/cuda
	$(PYTHON) -m benchmarks.gpu > gpu-figures.txt
	cat gpu-figures.txt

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
