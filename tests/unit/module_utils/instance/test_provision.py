"""From a declaration and what exists, to a plan."""

from collections import Counter
from dataclasses import fields, is_dataclass, replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import InputError
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import FixedIp
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import Rule
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning import questions
from tests.unit.module_utils.builders import NOW, floating_ip, group, trunk
from tests.unit.module_utils.instance.world import EGRESS, OWNER, port, propose, server, volume

RUNNING = [server(), port()]
DATA = {"volumes": [{"name": "data", "size": 1}]}
SSH = {"protocol": "tcp", "port": 22}
ADDRESSED = {"ports": [{"network": "app", "floating_ip": "public"}]}
ADDRESS = floating_ip("192.0.2.7", "web-1-app", owner=OWNER, network_id="public", fixed_address="10.0.0.5")
WITH_DATA = [server(volume_ids=("web-1-data",)), port(), volume()]
TWO_NICS = [
    server(manifest={"ports": ["web-1-app", "web-1-db"]}),
    port(),
    port("web-1-db", "10.1.0.5", network_id="db"),
]
UNMARKED = [server(mark=None, metadata={}, tags=(), manifest={"ports": [], "server": ""}), port("nic", owner=None)]
STILLBORN = server(status="ERROR", launched=False)
TRUNKED = {"ports": [{"network": "app", "trunk": {"subports": [{"network": "db", "segmentation_id": 1, "name": "v"}]}}]}
SUBPORT = port("v", "10.1.0.9", server=None, network_id="db")


def ports(*entries, **first):
    return {"ports": [{"network": "app", **first}, *entries]}


def own_group(*rules):
    found = group("shop-web-1", owner=OWNER)
    return replace(found, rules=(EGRESS, *rules))


def outline(proposal):
    changes = (change for plan in (proposal.shared, *proposal.plans) for change in plan.changes)
    return "; ".join(" ".join(filter(None, (c.action, c.kind, c.name, c.reason))) for c in changes)


BOOT = "create port web-1-app; create server web-1"
DRIFTING = {"on_drift": "warn"}
CHANGES = {
    "nothing exists": ({}, [], BOOT),
    "nothing differs": ({}, RUNNING, ""),
    "what is left out stays": ({}, [server(description="theirs"), port(groups=["theirs"], tags=("x",))], ""),
    "volumes come before ports": (DATA, [], f"create volume web-1-data; {BOOT}"),
    "the address comes after the boot": (ADDRESSED, [], f"{BOOT}; create floating_ip for web-1-app"),
    "a port is added": (ports("db"), RUNNING, "create port web-1-db; attach port web-1-db; update server web-1"),
    "a port is dropped": ({}, TWO_NICS, "detach port web-1-db; update server web-1; delete port web-1-db undeclared"),
    "a port is named": (ports(name="front"), RUNNING, "update port web-1-app"),
    "a port is readdressed": (ports(ip_address="10.0.0.9"), RUNNING, "update port web-1-app; update server web-1"),
    "a port's groups differ": ({"security_groups": ["theirs"]}, RUNNING, "update port web-1-app"),
    "they are ignored": ({"security_groups": ["theirs"], "ignore_changes": "security_groups"}, RUNNING, ""),
    "a pair is there": (ports(allowed_address_pairs=["10.0.0.8"]), [server(), port(pairs=["10.0.0.8"])], ""),
    "a pair is not": (ports(allowed_address_pairs=["10.0.0.8"]), RUNNING, "update port web-1-app"),
    "a member cannot see the profile": (ports(binding_profile={"a": 1}), RUNNING, ""),
    "Nova adds to the profile": (
        ports(binding_profile={"a": 1}),
        [server(), port(binding_profile={"a": 1, "b": 2})],
        "",
    ),
    "the profile differs": (
        ports(binding_profile={"a": 1}),
        [server(), port(binding_profile={})],
        "update port web-1-app",
    ),
    "the address is in place": (ADDRESSED, [*RUNNING, ADDRESS], ""),
    "the address is loose": (ADDRESSED, [*RUNNING, replace(ADDRESS, port_id=None)], "update floating_ip 192.0.2.7"),
    "the address was moved": (ADDRESSED | DRIFTING, [*RUNNING, replace(ADDRESS, port_id="theirs")], ""),
    "the address is dropped": ({"floating_ip": False}, [*RUNNING, ADDRESS], "delete floating_ip 192.0.2.7 undeclared"),
    "the address is named": (
        ports(floating_ip="192.0.2.7"),
        [*RUNNING, ADDRESS],
        "release floating_ip 192.0.2.7; update server web-1",
    ),
    "a volume is added": (DATA, RUNNING, "create volume web-1-data; attach volume web-1-data"),
    "a volume is never dropped": (DRIFTING, WITH_DATA, ""),
    "a volume is to be kept": (
        {"volumes": [{"name": "data", "size": 1, "keep": True}]},
        WITH_DATA,
        "update volume web-1-data",
    ),
    "an unused volume is of the wrong size": (
        DATA,
        [volume(served="false", size=2)],
        f"delete volume web-1-data never_ran; create volume web-1-data; {BOOT}",
    ),
    "a used one is taken as it is": (DATA | DRIFTING, [volume(size=2, server_ids=(), status="available")], BOOT),
    "rules replace the default group": (
        {"security_group_rules": []},
        RUNNING,
        "create security_group shop-web-1; update port web-1-app",
    ),
    "a rule is missing": (
        {"security_group_rules": [SSH]},
        [server(), port(groups=["shop-web-1"]), own_group()],
        "update security_group shop-web-1",
    ),
    "a rule is spelt otherwise": (
        {"security_group_rules": [SSH]},
        [server(), port(groups=["shop-web-1"]), own_group(Rule(protocol="6", port_range_min=22, port_range_max=22))],
        "",
    ),
    "the rules are dropped": (
        {},
        [server(), port(groups=["shop-web-1"]), own_group()],
        "update port web-1-app; delete security_group shop-web-1 undeclared",
    ),
    "a trunk is added": (TRUNKED, RUNNING, "create port v; create trunk web-1-app"),
    "the trunk is whole": (TRUNKED, [*RUNNING, SUBPORT, trunk("t", "web-1-app", "v", owner=OWNER)], ""),
    "the boot had failed": (
        {},
        [STILLBORN, port(server=None)],
        f"delete server web-1 never_ran; delete port web-1-app leftover; {BOOT}",
    ),
    "the server is soft-deleted": ({}, [server(status="SOFT_DELETED")], f"delete server web-1 soft_deleted; {BOOT}"),
    "it is being built, and nobody waits": ({"wait": False, "tags": ["new"]}, [server(status="BUILD"), port()], ""),
    "it is to be protected": ({"protect": True}, RUNNING, "update server web-1"),
    "it is protected": ({"protect": True}, [server(protected=True), port()], ""),
    "a lease is renewed": ({"expires_in": "1h"}, RUNNING, "update server web-1"),
    "there is no lease to lift": ({"expires_in": "never"}, RUNNING, ""),
    "an earlier run did not finish": ({}, [server(manifest={"pending": "killed"}), port()], "update server web-1"),
    "it is adopted": ({"adopt": True}, UNMARKED, "adopt port nic; adopt server web-1"),
    "its port has lost the mark": (ports(tags=["a"]), [server(), port(owner=None)], "update server web-1"),
}


@pytest.mark.parametrize(("options", "resources", "expected"), CHANGES.values(), ids=CHANGES)
def test_changes(options, resources, expected):
    proposal = propose(options, resources)
    assert (proposal.problems.messages(), proposal.plans[0].error) == ([], None)
    assert outline(proposal) == expected


def managed(name, **fields):
    return {"managed_ports": [{"name": name, "network": "app", **fields}]}


BORROWED = port("lent", "10.0.0.8", owner=None, server=None)
PROBLEMS = {
    "flavor: there is no flavor 'smal' that this project can use; did you mean small?": ({"flavor": "smal"}, []),
    "key_name: there is no key pair": ({"key_name": "other"}, []),
    "flavor: is required, since there is no server to adopt": ({"adopt": True, "flavor": None}, []),
    "the quota for cores is too low: 2 of 6 are in use, and this task needs 8 more": ({"flavor": "large"}, []),
    "a server may have 8 keys": ({"metadata": dict.fromkeys("abcdefgh", "1")}, []),
    "a server of this name that is not ours exists": ({}, UNMARKED),
    "2 servers have this name": ({"adopt": True}, [replace(UNMARKED[0], id=key) for key in "ab"]),
    "adoption changes no address": ({"adopt": True, **ports(ip_address="10.0.0.9")}, UNMARKED),
    "10.9.0.1 is outside app-v4": (ports(ip_address="10.9.0.1"), []),
    "uses SLAAC": (ports(ip_address="2001:db8::5"), []),
    "subnet 'db-v4' is not on network 'app'": (ports(subnet="db-v4"), []),
    "a floating IP needs an IPv4 address": (ports(subnet="app-v6", floating_ip="public"), []),
    "10.0.0.8 is taken by port lent": (ports(ip_address="10.0.0.8"), [BORROWED]),
    "10.0.0.9 is given 2 times": ({"instances": ["a", "b"], **ports(ip_address="10.0.0.9")}, []),
    "no router joins db to public": ({"ports": [{"network": "db", "floating_ip": "public"}]}, []),
    "network 'db' is not external": (ports(floating_ip="db"), []),
    "192.0.2.7 is not from network": (
        ports(floating_ip={"network": "public", "address": "192.0.2.7"}),
        [replace(ADDRESS, network_id="x")],
    ),
    "and would go with its owner": ({"name": "web-2", **ports(floating_ip="192.0.2.7")}, [ADDRESS]),
    "is in use on port theirs": (ports(floating_ip="192.0.2.7"), [replace(ADDRESS, mark=None, port_id="theirs")]),
    "has port security off": ({"ports": [{"network": "open", "security_groups": ["theirs"]}]}, []),
    "needs the Neutron extension qos": (ports(qos_policy="gold"), []),
    "mac_address: cannot change while": (ports(name="web-1-app", mac_address="fa:16:3e:00:00:01"), RUNNING),
    "is in use by compute:nova other": (
        {"ports": [{"existing": "lent"}]},
        [replace(BORROWED, device_id="other", device_owner="compute:nova")],
    ),
    "belongs to instance web-1, and would go with it": (
        {"name": "web-2", "ports": [{"existing": "web-1-app"}]},
        RUNNING,
    ),
    "is attached to server other": (DATA, [volume(server_ids=("other",))]),
    "declare it as existing": (
        DATA,
        [server(volume_ids=("web-1-x",)), port(), replace(volume("x", owner=None), name="data")],
    ),
    "which is not ours to edit": (TRUNKED, [*RUNNING, SUBPORT, trunk("t", "web-1-app", "v")]),
    "is on another network": (managed("vip"), [port("vip", owner="shop", server=None, network_id="db")]),
    "declare managed port vip before this port": (managed("vip", allowed_address_pairs=[{"port": "vip"}]), []),
    "is a managed port that this task prunes": (
        {"prune": True, "managed_ports": [], "ports": [{"existing": "vip"}]},
        [port("vip", owner="shop", server=None)],
    ),
    "need an instance or a managed port": ({"instances": [], "managed_security_groups": ["web"]}, []),
    "drift that this run does not apply": ({"flavor": "large", "on_drift": "fail"}, RUNNING),
    "is in ERROR": ({"on_failure": "rollback_all"}, [server(status="ERROR"), port()]),
}


@pytest.mark.parametrize(("message", "case"), PROBLEMS.items(), ids=PROBLEMS)
def test_problems_that_refuse_the_task(message, case):
    assert message in " ".join(propose(*case).problems.messages())


ERRORS = {
    "is not replaced since it may hold data": ({}, [server(status="ERROR"), port()]),
    "cannot be read": ({}, [server(status="UNKNOWN"), port()]),
    "2 servers carry its mark": ({}, [*RUNNING, server(id="twin", manifest={"server": "twin"})]),
    "cannot be changed while server web-1 (web-1) is locked": ({"tags": ["a"]}, [server(locked=True), port()]),
    "is SUSPENDED": (ports("db"), [server(status="SUSPENDED"), port()]),
    "is attached to other, which is not": ({}, [server(), port(server="other")]),
    "which is not this instance's": ({}, [port(server="other")]),
    "is in status error, and may hold data": (DATA, [volume(status="error", server_ids=())]),
    "was moved to trunk theirs": (
        TRUNKED,
        [
            server(manifest={"own": {"v": "v"}}),
            port(),
            SUBPORT,
            trunk("t", "web-1-app", owner=OWNER),
            trunk("theirs", "x", "v"),
        ],
    ),
}


@pytest.mark.parametrize(("message", "case"), ERRORS.items(), ids=ERRORS)
def test_errors_that_fail_one_instance(message, case):
    proposal = propose(*case)
    assert message in proposal.plans[0].error and not outline(proposal) and not proposal.problems.messages()


WAITS = {
    "which is BUILD": ({}, [server(status="BUILD"), port()]),
    "which another run may be about to use": ({}, [port(server=None, age=5)]),
    "to finish its rollback": ({}, [server(rolling_back=True, updated=NOW - 5), port()]),
    "which is attaching": (DATA, [*WITH_DATA[:2], volume(status="attaching", age=5)]),
    "which is rebooting": (ports("db"), [server(task_state="rebooting"), port()]),
}


@pytest.mark.parametrize(("words", "case"), WAITS.items(), ids=WAITS)
def test_what_is_waited_for(words, case):
    assert words in propose(*case).plans[0].waits_for


@pytest.mark.parametrize("on_drift", ["fail", "resize", "rebuild", "replace"])
@pytest.mark.parametrize("state", [{"status": "DELETED"}, {"task_state": "deleting"}, {}], ids=str)
def test_a_server_that_is_being_deleted_is_waited_for_and_not_refused_for_its_lost_disk(state, on_drift):
    declared = {"boot_volume": {"size": 1}, "on_drift": on_drift}
    proposal = propose(declared, [server(image_id="", **state), port()])
    assert (bool(proposal.plans[0].waits_for), bool(proposal.problems.messages())) == (bool(state), not state)
    assert bool(proposal.plans[0].drift) == (not state)


def test_what_has_been_stuck_for_long_is_not_waited_for():
    assert (
        not propose(DATA, [server(volume_ids=("web-1-data",), rolling_back=True), port(), volume(status="attaching")])
        .plans[0]
        .waits_for
    )


DRIFT = {
    "flavor": {"flavor": "large"},
    "image": {"image": "ubuntu"},
    "key_name": {"key_name": "deploy"},
    "availability_zone": {"availability_zone": "east"},
    "config_drive": {"config_drive": True},
    "boot_volume": {"boot_volume": 1},
    "volumes.data.size": {"volumes": [{"name": "data", "size": 2}]},
    "volumes.data.type": {"volumes": [{"name": "data", "size": 1, "type": "ssd"}]},
}


@pytest.mark.parametrize(("option", "declared"), DRIFT.items(), ids=DRIFT)
def test_drift_is_reported_unless_it_is_ignored(option, declared):
    resources = [*WITH_DATA[:2], volume(type="hdd")]
    assert [item["option"] for item in propose(DATA | declared, resources).plans[0].drift] == [option]
    assert not propose(DATA | declared | {"ignore_changes": option.partition(".")[0]}, resources).plans[0].drift


def test_a_cell_that_is_down_makes_a_missing_server_unknown():
    assert "a cell of Nova is down" in propose({}, [port(server=None)], cell_down=True).plans[0].error


def test_a_cloud_without_cinder_refuses_volumes():
    assert "has no Cinder" in propose(DATA, [], answers={questions.HAS_CINDER: False}).problems.of("web-1")


def test_names_that_do_not_exist_yet_stand_for_themselves():
    proposal = propose(
        {"plan_unresolved": True, "image": "next", "ports": [{"network": "new", "floating_ip": "public"}]}, []
    )
    assert list(proposal.catalog.unresolved) == ["new", "next"] and "create port web-1-new" in outline(proposal)


def test_prune_takes_the_undeclared_within_the_limit_and_waits_for_their_successors():
    proposal = propose({"name": "web-2", "prune": True, "wait": False}, RUNNING)
    assert [departure.mark.instance for departure in proposal.pruned] == ["web-1"] and proposal.request.wait
    assert not propose({"name": "web-2", "prune": True, "limit": "web-2"}, RUNNING).pruned
    with pytest.raises(InputError, match="did you mean web-1"):
        propose({"name": "other", "prune": True, "limit": "wbe-1"}, RUNNING)


def test_only_what_a_plan_needs_is_asked_and_a_fleet_asks_no_more_than_one_instance():
    one, many, unchanged = [], [], []
    propose({}, [], asked=one)
    propose({"instances": "web-[1:50]"}, [], asked=many)
    propose({}, RUNNING, asked=unchanged)
    assert Counter(one) == Counter(many)
    assert {questions.FLAVORS, questions.IMAGES, questions.QUOTA_USE} <= set(one) - set(unchanged)


def has_code(value):
    if isinstance(value, type):
        return False
    if is_dataclass(value):
        value = [getattr(value, known.name) for known in fields(value)]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, (list, tuple)) else ()
    return callable(value) or any(map(has_code, parts))


@pytest.mark.parametrize(("options", "resources", "_"), CHANGES.values(), ids=CHANGES)
def test_the_steps_are_data_and_depend_on_no_order_of_a_listing(options, resources, _):
    steps = propose(options, resources).plans[0].steps
    assert not has_code(steps) and steps == propose(options, resources[::-1]).plans[0].steps


TWO = (FixedIp("subnet", "10.0.0.5"), FixedIp("subnet", "10.0.0.6"))


@pytest.mark.parametrize(
    ("entries", "ports", "is_clear"),
    [
        (["app"], [port()], True),
        (["app"], [replace(port(), fixed_ips=TWO)], False),
        (["app", "app"], [port(), port("second", "10.0.0.6")], False),
        (["app", {"network": "app", "name": "second"}], [port(), port("second", "10.0.0.6")], True),
        ([{"subnet": "app-v4"}, {"subnet": "app-v4"}], [port(), port("second", "10.0.0.6")], False),
        ([{"network": "app", "ip_address": "10.0.0.6"}, "app"], [port(), port("second", "10.0.0.6")], True),
    ],
)
def test_without_a_manifest_the_primary_address_is_never_guessed(entries, ports, is_clear):
    bare = server(manifest={"ports": [], "primary": "", "address": ""})
    error = propose({"ports": entries}, [bare, *ports]).plans[0].error
    assert not error if is_clear else "its primary address may be" in error
