# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/slayer-edge demo

test: .venv/.test
	sh tools/fetch_parts.sh
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest -n 2

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m tools.benchmark

.venv/.base: EXTRAS =
.venv/.test: EXTRAS = [test,lint]
.venv/.bench: EXTRAS = [bench]
.venv/.%: pyproject.toml setup.py
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".$(EXTRAS)"
	touch $@
