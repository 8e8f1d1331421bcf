PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint chaos bench llama clean

# uv reinstalls the project only when a source file has changed.
install: $(BIN)/uv
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "factmill needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'uv>=0.8,<1'

demo: install
	@$(BIN)/python examples/demo.py

test: lint
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: install
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed $(ARGS)

llama: install
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[bench]'
	$(BIN)/python -m benchmarks.llama_cpp $(ARGS)

clean:
	rm -rf .venv build *.egg-info
