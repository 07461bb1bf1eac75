import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.recognisers.registry import maker_of
from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.heat import Stack
from ansible_collections.portkeeper.openstack.plugins.module_utils._orphans.evidence import Unknown
from tests.unit.module_utils.builders import EVERYTHING, evidence, floating_ip, group, port, server, trunk, verdicts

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
SERVICE = "Floating IP for Kubernetes external service shop/web from cluster "
INGRESS = "Floating IP for Kubernetes ingress web in namespace shop from cluster "
POLICY = group("sg/shop-deny", description="Kuryr-Kubernetes Network Policy shop/deny SG")
KURYR_ADDRESS = floating_ip("a", description="kuryr_lb")
SHORT = "k3x7q2mzt4ab"
STACK = "my-k8s-abcdefghij23"
MASTERS = group(f"{STACK}-secgroup_kube_master-{SHORT}")
MINION = f"{STACK}-kube_minions-{SHORT}-0-{SHORT}-kube_minion_eth0-{SHORT}"


def balancer_group(cluster, service="web"):
    description = f"Security Group for shop/{service} Service LoadBalancer in cluster {cluster}"
    return group(f"lb-sg-{MODEL}-shop-{service}", description=description)


BALANCER = balancer_group("prod")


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
        (BALANCER, "cloud_provider_openstack"),
        (group(BALANCER.name), None),
        (group("copy", description=BALANCER.description), None),
        (
            group("kube_ingress_prod_a_b", description="Security group created for Ingress a/b from cluster prod"),
            "cloud_provider_openstack",
        ),
        (floating_ip("a", description=SERVICE + "prod"), None),
        (POLICY, "kuryr"),
        (group("sg-shop-deny", description="Kuryr-Kubernetes NetPolicy SG"), "kuryr"),
        (group("sg-shop-deny"), None),
        (KURYR_ADDRESS, "kuryr"),
        (floating_ip("a", description="kuryr_lb, in DNS"), None),
        (port("pod", device_owner="compute:kuryr"), "kuryr"),
        (MASTERS, "magnum"),
        (port(MINION), "magnum"),
        (group(f"own-secgroup_kube_master-{SHORT}"), "heat"),
        (group(MASTERS.name + "-copy"), None),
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
        (BALANCER, running("production-1"), {}, "goes"),
        (BALANCER, running("prod-node-1"), {}, "installation_alive"),
        (BALANCER, running("node", metadata={"cluster": "prod"}), {}, "installation_alive"),
        (BALANCER, [], {"network_names": {"prod"}}, "installation_alive"),
        (
            BALANCER,
            [port("lb", device_owner="Octavia"), floating_ip("a", "lb", description=SERVICE + "prod")],
            {},
            "installation_alive",
        ),
        (BALANCER, [port("stale", server="gone", groups=[BALANCER.id])], {}, "goes"),
        (balancer_group("kubernetes"), [], {}, "goes"),
        (balancer_group("kubernetes"), running("any"), {}, "installation_alive"),
        (floating_ip("a", description=SERVICE + MODEL), running("any"), {}, "installation_alive"),
        (floating_ip("a", description=SERVICE + "prod. In DNS"), running("prod-1"), {}, "installation_alive"),
        (floating_ip("a", description=INGRESS + "prod"), running("prod-1"), {}, "installation_alive"),
        (floating_ip("a", description=SERVICE + "test"), running("prod-1"), {}, "goes"),
        (floating_ip("a", description="for Kubernetes"), running("kubernetes-1"), {}, "goes"),
        (POLICY, running("any"), {}, "goes"),
        (POLICY, [port("pod", device_owner="compute:kuryr")], {}, "installation_alive"),
        (POLICY, [*running("node"), port("pod"), trunk("t", "nic of node", "pod")], {}, "installation_alive"),
        (POLICY, [port("nic", server="gone"), port("pod"), trunk("t", "nic", "pod")], {}, "goes"),
        (POLICY, [], {"network_names": {"ns/shop-net"}}, "installation_alive"),
        (POLICY, [], {"network_names": {f"{MODEL}/shop"}}, "installation_alive"),
        (POLICY, [], {"network_names": Unknown("refused")}, "unproven"),
        (
            POLICY,
            [port("lb", device_owner="Octavia"), floating_ip("a", "lb", description="kuryr_lb")],
            {},
            "installation_alive",
        ),
        (KURYR_ADDRESS, [], {}, "goes"),
        (KURYR_ADDRESS, [port("kuryr-pool-port")], {}, "installation_alive"),
        (port("kuryr-pool-port"), [], {}, "infrastructure"),
        (group("sg-web"), [port("kuryr-pool-port")], {}, "goes"),
        (MASTERS, running("my-k8s-zzzzzzzzzz77-master-0"), {"network_names": {"my-k8s"}}, "goes"),
        (MASTERS, running(STACK + "-master-0"), {"stacks": [Stack(name=STACK)]}, "in_stack"),
        (MASTERS, [], {"stacks": Unknown("refused")}, "unproven"),
        (MASTERS, [], {"stacks": None, "network_names": {"My_K8s"}}, "installation_alive"),
        (MASTERS, [], {"stacks": None, "network_names": Unknown("refused")}, "unproven"),
        (MASTERS, [], {"stacks": None}, "goes"),
        (port(MINION), running(STACK + "-master-0"), {}, "installation_alive"),
        (port(MINION, server="gone"), running(STACK + "-master-0"), {}, "goes"),
    ],
)
def test_what_a_live_installation_needs_is_spared_from_any_selector(resource, beside, lookups, expected):
    assert verdicts(evidence(resource, *beside, **lookups), select=EVERYTHING)[resource.id] == expected
