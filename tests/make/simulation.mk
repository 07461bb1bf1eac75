.PHONY: coverage simulation test-simulation contract test-teeth

# A replay needs sets of strings in the same order.
SIMULATE := PYTHONHASHSEED=0 $(BIN)/pytest

# The simulation never waits, so it wants one worker for each core.
simulation: $(READY)
	$(SIMULATE) --numprocesses auto --dist worksteal $(MEASURE) tests/simulation

# Branch coverage, by the unit tests and the simulation.
coverage: $(READY)
	$(BIN)/coverage erase
	$(MAKE) unit simulation MEASURE='--cov --cov-append --cov-report='
	$(BIN)/coverage report --skip-covered
	$(BIN)/coverage report --format=total --fail-under=95 --include='*/_planning/*,*/_instance/*,*/_kinds/*'
	$(BIN)/coverage report --format=total --fail-under=95 --include='*/_engine/*'

# Ten times as many sampled cases. SIM_SEED chooses others.
test-simulation: $(READY)
	SIM_SCALE=10 FAULTS=all $(MAKE) simulation

contract: $(READY)
	$(ON_LAB) $(BIN)/pytest --numprocesses 3 --dist loadfile tests/contract

# Shows that the suites can fail: each bug of release 1.0.0 is printed with the case that catches it.
test-teeth: $(READY)
	$(SIMULATE) -rP tests/simulation/test_teeth.py
