PYTHON ?= python3
# Neither make nor Ansible can run a Python whose path has a space, so such a clone keeps its tools elsewhere.
VENV ?= $(if $(word 2,$(CURDIR)),$(HOME)/.cache/portkeeper-venv,.venv)
# The workers mostly wait for the lab, so there are more of them than cores.
WORKERS ?= 4
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/requirements.txt
# Runs a command with the lab up, and stops the lab afterwards unless it was running already.
ON_LAB := $(BIN)/python -m tests.lab run --

INTEGRATION := $(ON_LAB) $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal tests/integration

export PATH := $(BIN):$(PATH)

.PHONY: venv pin lint unit journeys integration test test-thorough ci
.NOTPARALLEL:

venv: $(READY)

# Bytecode is compiled now, since every module run would otherwise pay for it where Python may not write any.
$(READY): tests/requirements.txt
	test -x $(BIN)/uv || { $(PYTHON) -m venv $(VENV) && $(BIN)/python -m pip install --quiet --constraint $< uv; }
	$(BIN)/uv pip sync --quiet --compile-bytecode --python $(BIN)/python $<
	cp $< $@

pin: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		tests/requirements.in --output-file tests/requirements.txt
	$(BIN)/uv pip compile --quiet --python-version 3.11 --no-header --no-annotate \
		tests/lab/requirements.in --output-file tests/lab/requirements.txt

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/playbooks/collections" $(BIN)/ansible-lint </dev/null
	$(BIN)/antsibull-changelog lint
	$(BIN)/antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml
	$(BIN)/python -m tests.packaging.sanity

unit: $(READY)
	$(BIN)/pytest --numprocesses auto $(MEASURE) tests/unit tests/compatibility

# Two workers, since each has to build a project first.
journeys: $(READY)
	$(ON_LAB) $(BIN)/pytest --numprocesses 2 @tests/integration/journeys.txt

integration: $(READY)
	$(INTEGRATION) -m 'not thorough'

test-thorough: $(READY)
	$(INTEGRATION) -m thorough

test: lint docs-check packaging coverage
	$(ON_LAB) $(MAKE) contract journeys

# One plain lab for both targets, each of which would otherwise start its own.
ci: $(READY)
	$(ON_LAB) $(MAKE) test browser
	$(MAKE) production-slice

include $(wildcard tests/make/*.mk)
