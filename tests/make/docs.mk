.PHONY: docs docs-check

docs: $(READY)
	$(BIN)/python -m tests.docs

docs-check: $(READY)
	$(BIN)/pytest tests/docs
