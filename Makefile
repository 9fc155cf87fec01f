# Everything runs in .venv, which the first target that needs it creates.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile
KERNEL_TESTS := tests/core/jit/bounds_check.py tests/hmm/inference tests/hmm/families tests/bayesnet/inference \
	tests/bayesnet/structure tests/online/kernels tests/online/features tests/prototypes/algorithms tests/prototypes/neighbours \
	tests/landmarks/baseline tests/landmarks/scoring tests/landmarks/detectors

.PHONY: demo test bounds lint bench

demo: .venv/has-core
	$(BIN)/logmark find examples/airports.csv.gz

test: lint bounds
	$(PYTEST)

# The kernels' tests with every index checked. Numba's cache does not record that, so the run gets an empty one.
# Without optimisation they compile sooner, and some cannot be cached.
bounds: .venv/has-dev
	rm -rf .venv/bounds-cache
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 NUMBA_CACHE_DIR=$(CURDIR)/.venv/bounds-cache \
		$(PYTEST) -m "not long" -W "ignore:Cannot cache compiled function" $(KERNEL_TESTS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e ".$(if $(filter core,$*),,[$*])"
	@touch $@
