# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test parts lint bench mutants

demo: .venv/.base
	$(BIN)/slayer-edge demo

test: .venv/.test
	-sh tools/fetch_parts.sh
	PATH="$(CURDIR)/$(BIN):$$PATH:/usr/sbin" $(BIN)/pytest -n 2 --dist worksteal

# The brokers, compilers, emulators and interpreters that the tests run against.
parts:
	bash tools/install_packages.sh
	sh tools/fetch_parts.sh

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m tools.benchmark

# For example: make mutants ARGS="labels --kind numbers --sample 50"
mutants: .venv/.mutants
	$(BIN)/python -m tools.mutants $(ARGS)

.venv/.base: EXTRAS =
.venv/.test: EXTRAS = [test,lint]
.venv/.bench: EXTRAS = [bench]
.venv/.mutants: EXTRAS = [mutants]
.venv/.%: pyproject.toml setup.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".$(EXTRAS)"
	touch $@
