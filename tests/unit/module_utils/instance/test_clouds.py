"""Plans for clouds that differ."""

from dataclasses import replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._engine.operations import Create
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.floating_ip.operations import CreateAddress
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.network.record import Subnet
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.operations import CreatePorts
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.boot import AwaitTurn, Boot
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.edits import EditServer
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.record import Image
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.volume.record import Volume
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Quota
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning import questions
from tests.unit.module_utils.builders import floating_ip
from tests.unit.module_utils.instance.world import (
    ANSWERS,
    NETWORKS,
    OWNER,
    SUBNETS,
    dismiss,
    port,
    propose,
    server,
    volume,
)

DISKS = ({"snapshot_id": "root", "boot_index": 0, "volume_size": 2}, {"snapshot_id": "more", "volume_size": 5})
POOL = [Subnet(id=f"pool-{n}", name=f"pool-{n}", network_id="public", cidr=f"192.0.{n}.0/24") for n in (2, 3)]
HIDDEN = "00000000-0000-4000-8000-000000000000"
CLOUD = {
    questions.IMAGES: [*ANSWERS[questions.IMAGES], Image(id="golden", name="golden", disks=DISKS)],
    questions.SUBNETS: [*SUBNETS, *POOL],
    questions.NETWORKS: [replace(network, routed=network.id == "db") for network in NETWORKS],
    questions.EXTENSIONS: ANSWERS[questions.EXTENSIONS] | {"dns-integration"},
}
RUNNING = [server(), port()]
METADATA_PORT = port("metadata", "10.0.0.2", owner=None, server=None, device_owner="network:distributed")


def planned(kind, options, resources=()):
    proposal = propose(options, list(resources), answers=CLOUD)
    assert not proposal.problems.messages()
    return next(step.operation for step in proposal.plans[0].steps if isinstance(step.operation, kind))


def addressed(**floating_ip):
    return {"ports": [{"network": "app", "floating_ip": floating_ip}]}


REFUSALS = {
    "boot_volume.size: image golden is a snapshot of 2 GB": ({"image": "golden", "boot_volume": 1}, []),
    "name: Nova would put 'é'": ({"name": "café 1"}, []),
    "deployment: the cloud's database has no room for '🚀'": ({"deployment": "🚀"}, []),
    "volumes: the cloud's database has no room": ({"volumes": [{"name": "🚀", "size": 1}]}, RUNNING),
    "metadata: the cloud's database has no room": ({"metadata": {"note": "🚀"}}, RUNNING),
    "metadata port": ({"ports": [{"network": "app", "allowed_address_pairs": ["10.0.0.2/32"]}]}, [METADATA_PORT]),
    "is not on network 'public'": (addressed(network="public", subnet="app-v4"), []),
    "is not external": (addressed(subnet="app-v4"), []),
}


@pytest.mark.parametrize(("cause", "case"), REFUSALS.items(), ids=REFUSALS)
def test_what_the_cloud_would_refuse_is_refused_first(cause, case):
    assert cause in " ".join(propose(*case, answers=CLOUD).problems.messages())


def test_an_emoji_that_a_server_has_is_left_alone():
    marked = server(tags=("portkeeper:shop", "🚀"), description="🚀", manifest={"tags": ["🚀"]})
    assert planned(EditServer, {"tags": ["🚀", "new"], "description": "🚀"}, [marked, port()]).add_tags == ["new"]


def test_a_snapshots_disks_become_our_boot_volume_or_go_with_the_server():
    body = planned(Create, {"image": "golden", "boot_volume": 2, "availability_zone": "east"}).body
    assert body["snapshot_id"] == body["metadata"]["portkeeper:snapshot"] == "root"
    assert not body.keys() & {"imageRef", "availability_zone"}
    disks = planned(Boot, {"image": "golden"}).disks
    assert [(disk["uuid"], disk["delete_on_termination"]) for disk in disks] == [("root", True), ("more", True)]


@pytest.mark.parametrize(
    ("options", "fields", "resources", "zone"),
    [
        ({}, {}, [], None),
        ({"availability_zone": "east:host-1"}, {}, [], "east"),
        ({"availability_zone": "east"}, {"type": "hdd"}, [], None),
        ({"availability_zone": "east"}, {"availability_zone": "nova"}, [], "nova"),
        ({}, {}, RUNNING, "nova"),
        ({}, {}, [server(availability_zone="unknown to Cinder"), port()], None),
    ],
)
def test_a_volume_follows_its_server_where_it_can(options, fields, resources, zone):
    body = planned(Create, {**options, "volumes": [{"name": "data", "size": 1, **fields}]}, resources).body
    assert body.get("availability_zone") == zone


@pytest.mark.parametrize(
    ("declared", "actual", "drifts"), [(3, 8, False), (8, 8, False), (4, 8, False), (2, 8, True), (3, 16, True)]
)
def test_only_the_sizes_that_the_rounding_covers_are_no_drift(declared, actual, drifts):
    rounded = volume(size=actual)
    rounded = replace(rounded, metadata={**rounded.metadata, "portkeeper:size": "3/8"})
    resources = [server(volume_ids=(rounded.id,)), port(), rounded]
    assert bool(propose({"volumes": [{"name": "data", "size": declared}]}, resources).plans[0].drift) == drifts


def test_a_port_on_a_routed_network_is_not_made_in_bulk():
    assert planned(CreatePorts, {"ports": ["app", "db"]}).singly == ["ports[1]"]


def test_a_floating_ips_subnet_is_asked_for_and_never_costs_an_address():
    assert planned(CreateAddress, addressed(subnet="pool-3"))[1:] == ("public", "pool-3")
    assert planned(CreateAddress, addressed(network="public", subnet=HIDDEN)).subnet_id == HIDDEN
    address = floating_ip("192.0.2.7", "web-1-app", owner=OWNER, network_id="public", fixed_address="10.0.0.5")
    [plan] = propose(addressed(subnet="pool-3"), [*RUNNING, address], answers=CLOUD).plans
    assert not plan.steps and [item["option"] for item in plan.drift] == ["ports[0].floating_ip.subnet"]


def test_only_a_zero_that_is_novas_default_is_no_limit():
    def with_none_of(name, default=0):
        answers = {questions.QUOTA_USE: {name: Quota(0, 0)}, questions.DEFAULT_QUOTAS: {name: default}}
        return propose({}, [], answers=answers).problems.of(None)

    assert not with_none_of("cores") and "too low" in with_none_of("cores", 20) and "too low" in with_none_of("ports")


def test_without_cinder_only_an_instance_without_volumes_may_go():
    def errors(options, **fields):
        return dismiss(options, [server(**fields), port()], unread={Volume: "503"})[0][0].errors

    assert not errors({})
    assert errors({}, volume_ids=("data",)) and errors({"volumes": [{"name": "data", "size": 1, "keep": True}]})


def test_a_default_type_that_the_zone_lacks_leaves_the_choice_to_cinder():
    options = {"availability_zone": "east", "boot_volume": 1}
    [plan] = propose(options, [], answers={questions.DEFAULT_TYPE_ZONES: ("nova",)}).plans
    assert "availability_zone" not in plan.steps[0].operation.body


def test_a_member_of_a_server_group_waits_its_turn_before_it_makes_ports():
    steps = propose({"server_group": "apart"}, []).plans[0].steps
    assert [type(step.operation) for step in steps[:3]] == [AwaitTurn, CreatePorts, Boot]


def test_a_managed_port_on_a_routed_network_needs_a_subnet_for_a_floating_ip():
    vip = {"name": "vip", "network": "db"}
    assert "has no address" in propose({"managed_ports": [vip]}, [], answers=CLOUD).shared.warnings[0]
    proposal = propose({"managed_ports": [vip | {"floating_ip": "public"}]}, [], answers=CLOUD)
    assert "has no address" in proposal.problems.of(None)


def test_on_ovn_no_port_that_is_to_be_bound_may_be_an_address_pair():
    ovn = {questions.EXTENSIONS: ANSWERS[questions.EXTENSIONS] | {"rbac-security-groups"}}

    def is_refused(pair, own, resources=(), answers=ovn):
        other = {"name": "other", "ports": [{"network": "app", "allowed_address_pairs": [pair]}]}
        options = {"instances": [{"name": "web-1", "ports": [own]}, other]}
        options["managed_ports"] = [{"name": "vip", "network": "app"}]
        return "for a VIP" in str(propose(options, list(resources), answers=answers).problems.messages())

    pinned = {"network": "app", "ip_address": "10.0.0.5"}
    assert is_refused("10.0.0.5", pinned) and is_refused({"port": "vip"}, {"existing": "vip"})
    assert not is_refused("10.0.0.0/24", pinned) and not is_refused({"port": "vip"}, pinned)
    assert not is_refused("10.0.0.5", pinned, RUNNING) and not is_refused("10.0.0.5", pinned, answers={})
