# The checks of `make quick`, without make, which Windows lacks.
name: quick
on: [push, pull_request]

jobs:
  quick:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt --editable ".[dev]"
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy --platform linux
      - run: lint-imports
      - run: pytest --numprocesses 2 --dist worksteal -m "not (slow or exhaustive or learning)"
