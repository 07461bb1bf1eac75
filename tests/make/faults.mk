.PHONY: test-faults

# The workers mostly wait for the lab, so there are more of them than cores.
test-faults: $(READY)
	FAULTS=all $(ON_LAB) $(BIN)/pytest --numprocesses 4 --dist worksteal tests/integration/faults
