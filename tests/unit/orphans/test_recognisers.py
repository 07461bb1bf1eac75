import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._model.records import Stack
from ansible_collections.portkeeper.openstack.plugins.module_utils._sweep.recognisers.registry import maker_of
from tests.unit.orphans.builders import EVERYTHING, evidence, floating_ip, group, port, server, trunk, verdicts

CAPO = "Created by cluster-api-provider-openstack cluster "
POOL = "Created by cluster-api-provider-openstack OpenStackFloatingIPPool edge"
WORKERS = group("k8s-cluster-team-a-prod-secgroup-worker", description="Cluster API managed group")
MODEL = "5b0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a11"
JUJU = f"juju-0f0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a22-{MODEL}"
JUJU_PORT = port(f"juju-{MODEL}-a1b2c3d4")
SHOOT = group("shoot--dev--web", description="Cluster Nodes")
NODE = "shoot--dev--web-cpu-z1-5f7b9-x2k4q"
BASTION = "shoot--dev--web-cli-bastion-1a2b3"
STACKS = {"stacks": [Stack(name="my-site", resource_names=frozenset(["vm"]), resource_ids=frozenset(["owned"]))]}


@pytest.mark.parametrize(
    ("resource", "tool"),
    [
        (port("m-0", description=CAPO + "prod"), "cluster_api"),
        (port("m-0", description=CAPO), "cluster_api"),
        (port("m-0", description=CAPO + "prod, do not delete"), None),
        (WORKERS, "cluster_api"),
        (group(WORKERS.name), None),
        (floating_ip("a", description=POOL), None),
        (port("node", tags=("kubernetes.io-cluster-shoot--dev--web", "kubernetes.io-role-node")), "gardener"),
        (port("node", tags=("kubernetes.io-cluster-own", "kubernetes.io-role-node")), None),
        (port(NODE), "gardener"),
        (SHOOT, "gardener"),
        (group("shoot-em-up"), None),
        (group(BASTION + "-sg", description=BASTION + "-sg"), "gardener"),
        (floating_ip("a", description=BASTION), "gardener"),
        (group(JUJU + "-global"), "juju"),
        (JUJU_PORT, "juju"),
        (group("juju-production"), None),
        (group("my-site-web-k3x7q2mzt4ab"), "heat"),
        (group("k8s-prod-controlplane"), None),
        (port("vm-5b0c5d1e-7a52-4c1b-9d0e-3f6f2f2c7a22"), None),
        (port("my-site-web-k3x7q2mzt4ab", owner="shop/web-1"), "portkeeper"),
    ],
    ids=str,
)
def test_who_made_it(resource, tool):
    assert maker_of(resource, None) == tool


def test_an_undescribed_trunk_is_known_by_its_parent():
    assert maker_of(trunk("t", "p"), port("p", description=CAPO + "prod")) == "cluster_api"


def running(name, **fields):
    return [server(name, **fields), port(f"nic of {name}", server=name)]


@pytest.mark.parametrize(
    ("resource", "beside", "lookups", "expected"),
    [
        (port("m-storage", description=CAPO + "prod"), running("m"), {}, "server_exists"),
        (port("m2-0", description=CAPO + "prod"), running("m"), {}, "goes"),
        (port("ns-prod-bastion-0", description=CAPO + "ns-prod"), running("prod-bastion"), {}, "server_exists"),
        (WORKERS, [], {}, "goes"),
        (WORKERS, [port("m-0", description=CAPO + "prod")], {}, "goes"),
        (WORKERS, [port("m-0", description=CAPO + "prod", age=5)], {}, "installation_alive"),
        (WORKERS, [port("m-0", description=CAPO + "team-a-prod", server="m"), server("m")], {}, "installation_alive"),
        (WORKERS, running("prod-control-plane-x"), {}, "installation_alive"),
        (WORKERS, running("production-x"), {}, "goes"),
        (WORKERS, [], {"network_names": {"k8s-clusterapi-cluster-team-a-prod"}}, "installation_alive"),
        (
            WORKERS,
            [port("lb", device_owner="Octavia"), floating_ip("api", "lb", description=CAPO + "team-a-prod")],
            {},
            "installation_alive",
        ),
        (floating_ip("a", description=POOL), [], {}, "installation_alive"),
        (port(NODE), running(NODE), {}, "server_exists"),
        (SHOOT, running("x", metadata={"kubernetes.io-cluster-shoot--dev--web": "1"}), {}, "installation_alive"),
        (SHOOT, running(NODE), {}, "installation_alive"),
        (SHOOT, running("shoot--dev--web2-cpu"), {}, "goes"),
        (floating_ip("a", description=BASTION), running(BASTION), {}, "server_exists"),
        (group(JUJU), [], {}, "goes"),
        (group(JUJU + "-global"), running("juju-1c8a11-default-11"), {}, "installation_alive"),
        (group(JUJU + "-1"), running("juju-1c8a11-default-11"), {}, "goes"),
        (group(JUJU + "-1"), running("renamed", metadata={"juju-model-uuid": MODEL}), {}, "server_exists"),
        (JUJU_PORT, running("juju-1c8a11-default-0"), {}, "goes"),
        (JUJU_PORT, [server("juju-1c8a11-default-0", status="ERROR")], {}, "server_exists"),
        (floating_ip("owned"), [], STACKS, "in_stack"),
        (port("vm-port-0"), [], STACKS, "in_stack"),
        (port("db-port-0"), [], STACKS, "goes"),
        (port("my-site-nic-abcdefghijkl"), [], STACKS, "in_stack"),
        (port("my-" + "x" * 239 + "-k3x7q2mzt4ab"), [], STACKS, "in_stack"),
        (port("my-site2-nic-k3x7q2mzt4ab"), [], STACKS, "goes"),
        (port(f"trove-{MODEL}", server="in-a-service-project"), [], {}, "infrastructure"),
        (group(f"lb-{MODEL}"), [], {}, "infrastructure"),
    ],
)
def test_what_a_live_installation_needs_is_spared_from_any_selector(resource, beside, lookups, expected):
    assert verdicts(evidence(resource, *beside, **lookups), select=EVERYTHING)[resource.id] == expected
