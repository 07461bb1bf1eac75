from types import SimpleNamespace

import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils import _pruning
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._pruning import Declared, EarlierTasks

ENTRIES = {
    "managed_security_groups": {},
    "managed_ports": {"network": "app"},
    "managed_networks": {},
    "managed_routers": {},
    "managed_key_pairs": {"public_key": "ssh-ed25519 AAAA"},
    "managed_server_groups": {"policy": "affinity"},
}
PRUNE = {"deployment": "shop", "prune": True}


def test_every_shared_option_is_listed_here():
    assert ENTRIES.keys() == {*_pruning.SHARED_OPTIONS}


@pytest.mark.parametrize("option", ENTRIES)
def test_a_list_prunes_what_another_run_declares_of_its_kind(option):
    one, other = (Declared.of(PRUNE | {option: [{"name": name, **ENTRIES[option]}]}) for name in "ab")
    assert (one.prunes(other), one.prunes(one)) == ({"b"}, set())
    assert not Declared.of(PRUNE | {"name": "web"}).prunes(other)


def test_so_do_a_networks_subnets():
    networks = ([{"name": "app", "subnets": [{"name": name, "cidr": "10.0.0.0/24"}]}] for name in "ab")
    one, other = (Declared.of(PRUNE | {"managed_networks": each}) for each in networks)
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
    def task(options):
        return EarlierTasks(SimpleNamespace(args={"deployment": "shop", **options}, check_mode=False), {})

    monkeypatch.setattr(_pruning.constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    task(first).record()
    conflict = task(second).conflict()
    assert f"would delete {lost}." in conflict if lost else conflict is None

    task({"state": "absent", "prune": True}).record()
    assert task(second).conflict() is None
