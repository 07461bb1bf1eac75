.PHONY: test-faults test-mistakes mistakes-of-release

# The workers mostly wait for the lab, so there are more of them than cores.
test-faults: $(READY)
	FAULTS=all $(ON_LAB) $(BIN)/pytest --numprocesses 4 --dist worksteal tests/integration/faults

MISTAKES := $(ON_LAB) $(BIN)/pytest --numprocesses 4 --dist worksteal tests/integration/mistakes

test-mistakes: $(READY)
	FAULTS=all $(MISTAKES)

# Shows that the tests can fail: it runs them on the code of release 1.0.0.
mistakes-of-release: $(READY)
	$(BIN)/python -m tests.compatibility.releases build/released
	-TESTED_COLLECTIONS="$(CURDIR)/build/released" $(MISTAKES) --tb=line -rp
