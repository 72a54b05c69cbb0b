PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
OUT := runs/ingleton-$(shell date +%Y%m%d-%H%M%S)

TESTS ?= not slow
PAPERS := runs/reproduce

.PHONY: setup run test gpu lint api reproduce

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
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 -m "$(TESTS)"

# With the CUDA build of torch: see docs/devices.md.
gpu: setup
	$(BIN)/python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch sees no GPU")'
	$(BIN)/pytest --quiet tests/gpu
	$(BIN)/python benchmarks/gpu.py

# Runs that have finished are not repeated, and one that was stopped goes on.
reproduce: setup
	for config in configs/*.yaml; do \
		run=$(PAPERS)/$$(basename $$config .yaml); \
		if grep -qs '"status": "finished"' $$run/result.json; then continue; \
		elif [ -f $$run/checkpoints/last.ckpt ]; then $(BIN)/entrolab resume $$run; \
		else $(BIN)/entrolab $$(sed -n 's/^command: //p' $$config) --config $$config --out $$run; \
		fi || exit; \
	done
	for config in configs/sweeps/*.yaml; do \
		$(BIN)/entrolab sweep $$config --out $(PAPERS)/$$(basename $$config .yaml)-sweep || exit; \
	done
	$(BIN)/entrolab report $$(find $(PAPERS) -name result.json | sort -V | xargs dirname) --out $(PAPERS)/report

api: setup
	$(BIN)/python docs/api.py > docs/api.md

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
