.PHONY: docs docs-check

docs: $(READY)
	$(BIN)/python -m tests.docs
	$(BIN)/antsibull-changelog generate

docs-check: $(READY)
	$(BIN)/pytest tests/docs
