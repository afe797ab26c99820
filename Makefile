# Each target first builds what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find csrc examples tests -type f | grep -E '\.(c|cpp|h|hpp|inl)$$' | grep -v /build/)
BUILD_INPUTS := pyproject.toml setup.py $(filter csrc/%,$(NATIVE)) $(wildcard fastcb/*.pyx fastcb/*.pxd)

.PHONY: demo test test-wheel lint format stubs peers asv

demo: .venv/with-demo
	$(BIN)/python examples/digits.py

test: .venv/with-test
	$(BIN)/python -m pytest

# Builds the sdist and a wheel from it, and tests that wheel where the checkout cannot stand in.
test-wheel:
	PYTHON=$(PYTHON) .ci/test-wheel

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)

format: .venv/with-lint
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE)

stubs: .venv/with-lint
	$(BIN)/pybind11-stubgen fastcb._core -o .
	$(MAKE) format

peers: .venv/with-bench
	$(BIN)/python -m benchmarks.peers

asv: .venv/with-bench
	$(BIN)/asv machine --yes
	$(BIN)/asv run

.venv/built: $(BUILD_INPUTS)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# An extra's requirements, read from pyproject.toml so that installing them compiles nothing again.
EXTRA := import sys, tomllib; \
	extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; \
	print(*extras[sys.argv[1]], sep="\n")

.venv/with-%: .venv/built
	$(BIN)/python -c '$(EXTRA)' $* > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
