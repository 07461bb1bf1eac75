.PHONY: bench

CASES ?= whole changes
ROUNDS ?= 3

# The benchmarks overwrite their lab's databases, so they never take the tests' LAB_DIR.
BENCH_LAB_DIR ?= ~/.cache/portkeeper-bench
BENCH_LAB_PORT ?= 17000

bench: export LAB_DIR := $(BENCH_LAB_DIR)
bench: export LAB_PORT := $(BENCH_LAB_PORT)
bench: $(READY)
	$(ON_LAB) $(BIN)/python -m tests.benchmarks --rounds $(ROUNDS) $(BENCH_FLAGS) $(CASES)
