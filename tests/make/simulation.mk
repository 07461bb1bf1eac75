.PHONY: simulation

# A replay needs sets of strings in the same order.
SIMULATE := PYTHONHASHSEED=0 $(BIN)/pytest

simulation: $(READY)
	$(SIMULATE) tests/simulation
