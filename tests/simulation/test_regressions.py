"""Histories that once broke a promise, and that CI's seeds do not come upon."""

import pytest

from tests.simulation import seeds
from tests.simulation.suites import history

VLAN = {"trunk": {"subports": [{"network": "db", "segmentation_id": 6}]}}
A_COPIED_PORT = [["provision", {"name": "a"}, None], ["edit", "copy_port", 0], ["wait", 60]]
GROWN = {"name": "a", "ports": ["app", "db"]}

HISTORIES = {
    "a_vlan_moves_to_another_trunk": [
        [
            "provision",
            {"name": "a", "ports": [{"network": "app", "trunk": {"subports": []}}, {"network": "db", **VLAN}]},
            None,
        ],
        ["provision", {"name": "a", "ports": [{"network": "app", **VLAN}, {"network": "db"}]}, None],
    ],
    "a_copy_of_a_failed_server": [
        ["provision", {"name": "a", "flavor": "spawn-fails"}, ["killed", 2]],
        ["edit", "copy_server", 0],
        *[["teardown", {"name": "a"}, None]] * 2,
    ],
    "a_copy_of_a_port_and_a_lost_reply": [*A_COPIED_PORT, ["provision", GROWN, ["lost", 2]]],
    "a_copy_of_a_port_and_a_kill": [*A_COPIED_PORT, ["provision", GROWN, ["killed", 1]], ["provision", GROWN, None]],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_history(name, tally):
    verdict = history.case(name, HISTORIES[name]).run()
    tally.add("histories", verdict.simulation)
    assert not verdict.violations, seeds.trace(verdict.simulation)
