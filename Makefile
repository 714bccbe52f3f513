PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: quickstart lab test proof lint bench wheel-check firmware-proof firmware-size fuzz

quickstart: .venv/.herdtag
	$(BIN)/herdtag sweep experiment=quickstart

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m "not proof"

proof: .venv/.dev
	$(BIN)/python -m pytest -m proof

lab: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror firmware/*/*.[ch]
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

wheel-check: .venv/.dev
	bash .ci/check-wheel

firmware-proof: .venv/.dev
	$(BIN)/python -m tests.firmware.proof

fuzz: .venv/.dev
	$(BIN)/python -m tests.firmware.fuzz c
	$(PIP) atheris
	$(BIN)/python -m tests.firmware.fuzz python

firmware-size: .venv/.dev
	$(BIN)/python -m tests.firmware.size

# This also adds pip to a .venv that uv made.
$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "herdtag needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.herdtag: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag into .venv"
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag and its test tools into .venv"
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.herdtag

.venv/.cluster: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag and Dask into .venv"
	$(PIP) --editable '.[cluster]'
	touch $@ .venv/.herdtag

.venv/.notebooks: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag and JupyterLab into .venv"
	$(PIP) --editable '.[notebooks]'
	touch $@ .venv/.herdtag
