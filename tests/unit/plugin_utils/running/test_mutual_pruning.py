import pytest
from ansible import constants

from ansible_collections.portkeeper.openstack.plugins.module_utils._options.task import SHARED_OPTIONS
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._running.mutual_pruning import (
    DeclaredNames,
    unless_runs_conflict,
)
from tests.unit.plugin_utils.builders import task

ENTRIES = {
    "managed_security_groups": {},
    "managed_ports": {"network": "app"},
    "managed_networks": {},
    "managed_routers": {},
    "managed_key_pairs": {"public_key": "ssh-ed25519 AAAA"},
    "managed_server_groups": {"policy": "affinity"},
    "managed_load_balancers": {"network": "app"},
}
PRUNE = {"deployment": "shop", "prune": True}


def test_every_shared_option_is_listed_here():
    assert ENTRIES.keys() == {*SHARED_OPTIONS}


@pytest.mark.parametrize("option", ENTRIES)
def test_a_list_prunes_what_another_run_declares_of_its_kind(option):
    one, other = (DeclaredNames.of(PRUNE | {option: [{"name": name, **ENTRIES[option]}]}) for name in "ab")
    assert (one.prunes(other), one.prunes(one)) == ({"b"}, set())
    assert not DeclaredNames.of(PRUNE | {"name": "web"}).prunes(other)


def test_so_do_a_networks_subnets():
    networks = ([{"name": "app", "subnets": [{"name": name, "cidr": "10.0.0.0/24"}]}] for name in "ab")
    one, other = (DeclaredNames.of(PRUNE | {"managed_networks": each}) for each in networks)
    assert one.prunes(other) == {"b"}


@pytest.mark.parametrize(
    ("first", "second", "lost"),
    [
        ({"instances": "a", "prune": True}, {"instances": "b", "prune": True}, "a, b"),
        ({"instances": "a", "prune": True}, {"instances": "a, b"}, "b"),
        ({"instances": "a"}, {"instances": "b", "prune": True}, "a"),
        ({"instances": "a"}, {"instances": "b", "prune": True, "max_deletions": "default"}, "a"),
        ({"instances": "a"}, {"instances": "b", "prune": True, "max_deletions": 1}, None),
        ({"instances": "a"}, {"instances": "b", "prune": True, "prune_except": "a"}, None),
        ({"instances": "a"}, {"instances": "b", "prune": True, "region_name": "two"}, None),
        ({"instances": "a"}, {"instances": "b", "prune": True, "deployment": "blog"}, None),
        ({"instances": "a"}, {"instances": "b"}, None),
        ({"instances": "a, b", "prune": True}, {"instances": "a", "prune": True}, None),
        ({"instances": "a", "prune": True}, {"instances": "b", "state": "absent"}, None),
    ],
)
def test_tasks_of_one_playbook_do_not_prune_each_other(monkeypatch, tmp_path, first, second, lost):
    def refusal(options):
        return unless_runs_conflict(task(), {"deployment": "shop", **options}, None, dict).get("msg")

    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    assert refusal(first) is None
    conflict = refusal(second)
    assert f"would delete {lost}." in conflict if lost else conflict is None

    refusal({"state": "absent", "prune": True})
    assert refusal(second) is None
