PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/installed
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/dev
	$(BIN)/pytest -n 3 -m "not slow" $(ARGS)

test-slow: .venv/dev
	$(BIN)/pytest -n 2 -m slow $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# mitmproxy pins its libraries, so it gets an environment of its own.
.venv-bench/installed:
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet mitmproxy
	touch $@

bench: .venv/dev .venv-bench/installed
	$(BIN)/python -m benchmarks $(ARGS)
