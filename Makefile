# Each target first builds what it needs, in .venv.
PYTHON ?= python3
CLANG ?= clang
BIN := .venv/bin
NATIVE := $(shell find csrc examples tests -type f | grep -E '\.(c|cpp|h|hpp|inl)$$' | grep -v /build/)
BUILD_INPUTS := pyproject.toml setup.py $(filter csrc/%,$(NATIVE)) $(wildcard fastcb/*.pyx fastcb/*.pxd)

# Tests run a file to a process, with one BLAS thread in each.
PARALLEL := --quiet --numprocesses auto --maxprocesses 4 --dist loadfile
PYTEST := env OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python -m pytest $(PARALLEL)
# These mostly compile or start processes, so `test` alone runs them.
RUN_ONCE := c_releases cluster examples extending interfaces limits numba packaging study
CORE_TESTS := tests $(RUN_ONCE:%=--ignore-glob='*/test_%.py')
# These measure how well learners do over many rounds.
LONG_RUNS := continuous_learning loose_ranges second_order_drift traffic
FUZZ_RUNS ?= 10000

.PHONY: demo test test-isas test-sanitized fuzz test-wheel test-oldest test-free-threaded
.PHONY: saved-files lint format stubs docs peers asv

demo: .venv/with-demo
	$(BIN)/python examples/digits.py

test: .venv/with-test
	$(PYTEST)

# On each instruction set that this machine has, but for the best, which `test` uses.
test-isas: .venv/with-test
	best=$$($(BIN)/python -c "import fastcb; print(fastcb.instruction_set())"); \
	for isa in baseline avx2; do \
		[ $$isa != $$best ] || break; \
		FASTCB_ISA=$$isa $(PYTEST) $(CORE_TESTS) || exit; \
	done

# This and `fuzz` need Clang. Left out are counts of bytes, which a sanitizer upsets, and the long
# runs that measure regret. Capturing only Python's output lets a sanitizer's report through.
test-sanitized: .venv/with-test build/sanitized/built
	.ci/sanitized $(PYTEST) --capture=sys $(CORE_TESTS) \
		$(LONG_RUNS:%=--ignore-glob='*/test_%.py') -k "not (memory or leak or regret)"

fuzz: .venv/with-test build/sanitized/built
	.ci/sanitized $(BIN)/python tests/support/fuzz.py load --plain 0 $(FUZZ_RUNS)
	.ci/sanitized $(BIN)/python tests/support/fuzz.py migrate --plain 0 $(FUZZ_RUNS)
	.ci/sanitized $(BIN)/python tests/support/fuzz.py sparse --plain 0 $(FUZZ_RUNS)

# Builds the sdist and a wheel from it, and tests that wheel where the checkout cannot stand in.
test-wheel:
	PYTHON=$(PYTHON) .ci/test-wheel $(PARALLEL) \
		tests/project/test_packaging.py tests/project/test_examples.py tests/persistence/test_saved_files.py

# Builds and tests with every requirement at the oldest version that pyproject.toml allows.
test-oldest:
	mkdir -p build
	grep -oE '[A-Za-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' | sort -u > build/oldest.txt
	PYTHON=$(PYTHON) PIP_CONSTRAINT=$(CURDIR)/build/oldest.txt .ci/test-wheel $(PARALLEL) \
		tests -k "not links_lead" --override-ini filterwarnings=ignore

# Builds for a CPython without the GIL, in an environment of its own, and tests threads there.
FREE_THREADED ?= python3.14t
test-free-threaded:
	$(FREE_THREADED) -m venv build/free-threaded
	build/free-threaded/bin/pip install --quiet --editable . pytest hypothesis
	build/free-threaded/bin/pytest --quiet \
		$(addprefix tests/interop/test_,concurrency.py side_by_side.py free_threading.py)

saved-files: .venv/with-test
	$(BIN)/python tests/support/saved_files.py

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

# The manual and the API reference. Open build/docs/index.html. Sphinx writes docs/api itself.
docs: .venv/with-docs
	rm -rf build/docs docs/api
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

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

.venv/with-%: pyproject.toml | .venv/built
	$(BIN)/python -c '$(EXTRA)' $* > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

# The sanitizers' runtime is the one that atheris ships, which lacks the checks of C++ types.
SANITIZE := -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all \
	-fsanitize=address,undefined -fno-sanitize=function,vptr \
	-fsanitize-coverage=inline-8bit-counters,pc-table

build/sanitized/built: .venv/with-sanitize $(BUILD_INPUTS) $(shell find fastcb -name '*.py')
	CC="$(CLANG)" CXX="$(CLANG)++" FASTCB_BUILD_FLAGS="$(SANITIZE)" \
		$(BIN)/python setup.py --quiet build --build-base $(@D) --build-lib $(@D)/lib
	touch $@
