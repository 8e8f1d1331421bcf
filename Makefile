PYTHON ?= python3
BIN := .venv/bin
BENCH := .venv-bench/bin
# Each process starts a broker of its own, and a file's tests share fixtures. tests/conftest.py orders the files.
PYTEST := $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: install install-bench demo test pytest lint chaos bench quick client-types clean

# uv reinstalls the project only when a source file has changed.
install: $(BIN)/uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]' --editable clients/python

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "factmill needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'uv>=0.8,<1'

demo: install
	@$(BIN)/python examples/demo.py

test: lint pytest

pytest: install
	$(PYTEST)

# For everyday use: no broker, database server, browser or fresh install.
quick: install
	$(BIN)/ruff check .
	$(PYTEST) -m "not (kafka or server or slow)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy clients/python/factmill_client
	$(BIN)/lint-imports

# After a change to the API, or to a model that it returns. It needs Node.js.
client-types: install
	cd clients/typescript && npm install --no-audit --no-fund --ignore-scripts
	$(BIN)/python -c 'import json, factmill.streams.server.app as app; print(json.dumps(app.Api().openapi()))' \
		| npm --prefix clients/typescript run --silent generate

chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

# Quix Streams caps pydantic and confluent-kafka, so the peers get an environment of their own.
install-bench: $(BIN)/uv
	@test -d $(BENCH) || $(BIN)/uv venv --quiet --python $(BIN)/python .venv-bench
	@$(BIN)/uv pip install --quiet --compile-bytecode --python $(BENCH)/python --editable '.[bench]'

bench: install-bench
	$(BENCH)/python -m benchmarks.speed $(ARGS)

clean:
	rm -rf .venv .venv-bench build *.egg-info
