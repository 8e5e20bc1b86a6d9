# Needs Python 3.11 or later. Each environment is made on first use, and again when its inputs change.
PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint interop bench constraints clean

demo: $(VENV)/.service
	$(BIN)/python examples/demo.py --port $(PORT)

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The real clients and servers of other protocols. They cannot share one set of libraries.
interop: $(VENV)/.service .venv-mlserver/.peers .venv-kserve/.peers
	$(BIN)/python -m interop

bench: .venv-bench/.ready .venv-mlserver/.peers build/held-out/index.json
	.venv-bench/bin/python -m benchmarks $(ARGS)

constraints: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --no-header --quiet --output-file constraints.txt $(ARGS)

clean:
	rm -rf $(VENV) .venv-* .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache

$(VENV)/.service: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Tutti needs Python 3.11 or later. Name one: make PYTHON=python3.13 ...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.dev: $(VENV)/.service
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

.venv-bench/.ready: benchmarks/requirements.txt pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -c constraints.txt -e . -r $<
	touch $@

# AutoGluon's errors do not depend on Tutti's code, so they are measured once on each machine.
build/held-out/index.json: benchmarks/autogluon.txt benchmarks/accuracy/r_tables.py
	$(PYTHON) -m venv .venv-autogluon
	.venv-autogluon/bin/python -m pip install --quiet -r $<
	.venv-autogluon/bin/python -m benchmarks.accuracy.r_tables $(@D)

.venv-%/.peers: interop/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r $<
	touch $@
