.PHONY: python-env python-module python-lint python-test

PYTHON_BIN := .tools/python/bin
PYTHON_FILES := python examples tests

python-env:
	@scripts/python-env

# `make build` ends with this. It copies by a rename, so that a process that has the old
# module loaded does not crash.
python-module:
	cp target/debug/libticklease_native.so python/ticklease/_native.abi3.so.new
	mv python/ticklease/_native.abi3.so.new python/ticklease/_native.abi3.so

python-lint: python-env
	$(PYTHON_BIN)/python python/generate.py --check
	$(PYTHON_BIN)/ruff check $(PYTHON_FILES)
	$(PYTHON_BIN)/ruff format --check $(PYTHON_FILES)
	$(PYTHON_BIN)/mypy
	PYTHONPATH=python $(PYTHON_BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml ticklease._native

# On memory and SQLite, or on the store in TICKLEASE_TEST_URL. `make test` runs it on every server.
python-test: python-env build
	$(PYTHON_BIN)/pytest
