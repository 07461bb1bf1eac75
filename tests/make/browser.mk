.PHONY: browser

# Apart from `test`, since it needs chromium on PATH.
browser: $(READY)
	$(ON_LAB) $(BIN)/pytest tests/browser
