"""The scenarios, world and hand edits of the lab's tests. They have no annotations, so mypy is kept out of them."""

from importlib import import_module

lab_scenarios = import_module("tests.integration.faults.scenarios")
lab_world = import_module("tests.integration.faults.world")
lab_edits = import_module("tests.integration.mistakes.test_hand_edits")
lab_helpers = import_module("tests.integration.mistakes.helpers")
