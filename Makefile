PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
OUT := runs/ingleton-$(shell date +%Y%m%d-%H%M%S)

.PHONY: setup run test lint

run: setup
	$(BIN)/entrolab ingleton --out $(OUT)
	$(BIN)/entrolab verify $(OUT)

setup: .venv/installed

# torch goes first and alone, so that no other package chooses its build.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[dev]"
	touch $@

# Each test process gets one thread, since there is one process per core.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
