PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
EXTRAS := $(addprefix .venv/.,cluster learn notebooks physics)

.PHONY: quickstart demo lab test proof test-all lint bench wheel-check firmware-proof firmware-size fuzz

quickstart: .venv/.herdtag
	$(BIN)/herdtag sweep experiment=quickstart

# `set -m` keeps Ctrl-C from the server until the tags have sent what they hold.
demo: SHELL := bash
demo: .venv/.herdtag
	@if (: </dev/tcp/127.0.0.1/$(PORT)) 2>/dev/null; then \
		echo "Port $(PORT) is in use. Choose another: make demo PORT=8123" >&2; exit 2; fi
	@set -m; \
	$(BIN)/herdtag-server --port $(PORT) --db outputs/demo.sqlite --downlinks-per-day 1000 </dev/null & \
	server=$$!; set +m; trap 'kill $$server; wait $$server' EXIT; trap : INT; \
	$(BIN)/herdtag demo --server http://127.0.0.1:$(PORT) --wait 60 $(ARGS)

test: .venv/.dev
	$(PYTEST) -m "not proof" $(ARGS)

proof: .venv/.dev
	$(PYTEST) -m proof $(ARGS)

# Both of those, with every extra and no skips. It needs the programs of .ci/install-packages.
test-all: .venv/.dev $(EXTRAS)
	$(PYTEST) --forbid-skips $(ARGS)

lab: .venv/.notebooks
	$(BIN)/jupyter lab notebooks $(ARGS)

lint: .venv/.dev .venv/.learn
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror firmware/*/*.[ch]
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

wheel-check: .venv/.dev
	$(PIP) uv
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
	@# Without this, Python run from the folder above takes a clone named herdtag for the package.
	@pwd > "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/herdtag-checkout.pth"

.venv/.herdtag: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag into .venv"
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag and its test tools into .venv"
	$(PIP) --editable '.[dev]'
	touch $@ .venv/.herdtag

$(EXTRAS): .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing herdtag and its $* extra into .venv"
	$(PIP) --editable '.[$*]'
	touch $@ .venv/.herdtag
