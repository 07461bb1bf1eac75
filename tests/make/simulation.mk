.PHONY: simulation test-simulation contract test-teeth

# A replay needs sets of strings in the same order.
SIMULATE := PYTHONHASHSEED=0 $(BIN)/pytest
TEETH := tests/simulation/test_teeth.py

# The simulation never waits, so it wants one worker for each core.
simulation: $(READY)
	$(SIMULATE) --numprocesses auto --dist worksteal tests/simulation --ignore $(TEETH)

# Ten times as many sampled cases. SIM_SEED chooses others.
test-simulation: $(READY)
	SIM_SCALE=10 FAULTS=all $(MAKE) simulation

contract: $(READY)
	$(ON_LAB) $(BIN)/pytest --numprocesses 3 --dist loadfile tests/contract

# Shows that the suites can fail: each bug of release 1.0.0 is printed with the case that catches it.
test-teeth: $(READY)
	$(SIMULATE) -rP $(TEETH)
