.PHONY: demo

demo: $(READY)
	@$(ON_LAB) $(BIN)/python -m tests.demo
