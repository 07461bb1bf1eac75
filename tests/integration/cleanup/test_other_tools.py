"""Sweeps of what others left."""

import uuid

import pytest

from tests.integration.cleanup.helpers import (
    EVERYTHING,
    MODULE,
    address,
    group,
    ids,
    mark,
    name_in_rule,
    reasons,
    remaining,
    stale_port,
    trunk,
)
from tests.support import faults, quirks

CAPO = "Created by cluster-api-provider-openstack cluster "
SWEEP = {
    "select": [
        *({"made_by": tool} for tool in ("portkeeper", "cluster_api", "gardener", "heat", "juju")),
        {"server_gone": True},
        {"name": "ci-*"},
        {"network": "multi"},
        {"kind": "floating_ip", "description": "ci"},
    ],
    "exclude": [{"tag": "keep"}],
    "min_age": 0,
}


class Mess:
    """A project with each kind of orphan, beside look-alikes and the reason why each must survive."""

    def __init__(self, cloud, other_cloud):
        self.cloud, self.other_cloud = cloud, other_cloud
        self.orphans, self.spared = set(), {}

    def goes(self, record):
        self.orphans.add(record["id"])
        return record

    def stays(self, reason, record):
        self.spared[record["id"]] = reason
        return record

    def add_scripts(self):
        cloud, goes, stays = self.cloud, self.goes, self.stays
        goes(stale_port(cloud))
        goes(cloud.create_port(description=mark("shop/web-1")))
        goes(cloud.create_floating_ip(goes(cloud.create_port(name="ci-public")), description="ci"))
        cloud.create_floating_ip(stays("vip", cloud.create_port(name="ci-published")))
        cloud.create_floating_ip()
        cloud.create_port(name="reserved")
        stays("excluded", cloud.create_port(name="ci-debug", tags=["keep"]))
        stays("infrastructure", cloud.create_port(name="ci-container", device_owner="acme:nic", device_id="7"))
        stays("infrastructure", cloud.create_port("multi", name=f"ovn-lb-vip-{uuid.uuid4()}"))
        services = ["network:router_interface", "network:distributed"]
        for port in cloud.list("port", network_id=cloud.id("network", "multi"), device_owner=services):
            stays("infrastructure", port)
        goes(trunk(cloud, *(goes(cloud.create_port(name=f"ci-vlan-{n}")) for n in (0, 1)), name="ci-trunk"))
        trunk(cloud, *(stays("in_trunk", cloud.create_port(name=f"ci-vlan-{n}")) for n in (2, 3)), name="lab-trunk")

        ping = goes(group(cloud, "ci-ping"))
        name_in_rule(cloud, ping, goes(group(cloud, "ci-pong", naming=ping)))
        self.held = stays("in_use", group(cloud, "ci-web", naming=stays("named_by_rule", group(cloud, "ci-admins"))))
        self.rule = name_in_rule(cloud, group(cloud, "database"), self.held)
        vip = stays("vip", cloud.create_port(name="ci-vip"))
        pairs = [{"ip_address": address(vip)}, {"ip_address": "0.0.0.0/0"}]
        self.port = cloud.create_port(name="ci-live", security_groups=[self.held["id"]], allowed_address_pairs=pairs)
        self.server = cloud.boot("live", [stays("server_exists", self.port)])

    def add_other_project(self):
        cloud, other = self.cloud, self.other_cloud
        network = cloud.create_network("lent", {"lent-v4": "10.60.0.0/24"})
        for kind, record in (("network", network), ("security_group", self.stays("shared", group(cloud, "ci-lent")))):
            grant = {"action": "access_as_shared", "target_tenant": other.project_id}
            cloud.create("rbac_policy", object_type=kind, object_id=record["id"], **grant)
        vip = self.stays("vip", cloud.create_port("lent", name="ci-balanced"))
        pairs = [{"ip_address": address(vip)}]
        guest = other.admin.create("port", network_id=network["id"], name="ci-guest", allowed_address_pairs=pairs)
        self.stays("other_project", guest)
        stale_port(other, name="ci-theirs")
        group(other, "ci-theirs")

    def add_cluster_api(self):
        cloud, goes, stays = self.cloud, self.goes, self.stays
        goes(cloud.create_port(name="prod-md-gone-0", description=CAPO + "prod"))
        failed = stays("server_exists", cloud.create_port(name="prod-md-x7-0", description=CAPO + "prod"))
        cloud.boot("prod-md-x7", [failed], flavor="unschedulable")
        stays("installation_alive", group(cloud, "k8s-cluster-ns-prod-secgroup-worker", "Cluster API managed group"))
        stays("installation_alive", cloud.create_floating_ip(description=CAPO + "ns-prod"))
        goes(group(cloud, "k8s-cluster-ns-test-secgroup-worker", "Cluster API managed group"))
        goes(cloud.create_floating_ip(description=CAPO + "ns-test"))

    def add_gardener(self):
        cloud = self.cloud
        self.goes(cloud.create_port(name="shoot--dev--old-cpu-z1-5f7b9-x2k4q"))
        self.goes(group(cloud, "shoot--dev--old", "Cluster Nodes"))
        self.stays("installation_alive", group(cloud, "shoot--dev--asleep", "Cluster Nodes"))
        cloud.create_network("users-own", {"shoot--dev--asleep": "10.70.0.0/24"})

    def add_juju(self):
        cloud, model = self.cloud, str(uuid.uuid4())
        prefix = f"juju-{uuid.uuid4()}-{model}"
        cloud.boot(f"juju-{model[-6:]}-default-11", metadata={"juju-model-uuid": model})
        self.stays("installation_alive", group(cloud, prefix))
        self.stays("server_exists", group(cloud, prefix + "-11"))
        self.goes(group(cloud, prefix + "-1"))
        self.goes(cloud.create_port(name=f"juju-{model}-a1b2c3d4"))

    def add_heat(self):
        cloud = self.cloud
        port = {"type": "OS::Neutron::Port", "properties": {"network": cloud.id("network", "app"), "name": "ci-heat"}}
        nested = {"type": "OS::Heat::ResourceGroup", "properties": {"count": 1, "resource_def": port}}
        template = {"heat_template_version": "2018-08-31", "resources": {"nics": nested}}
        cloud.wait_for("stack", cloud.create("stack", stack_name="site", template=template), "CREATE_COMPLETE")
        self.stays("in_stack", cloud.find("port", "ci-heat"))
        self.stays("in_stack", cloud.create_port(name="site-replaced-k3x7q2mzt4ab"))
        self.goes(cloud.create_port(name="gone-nic-k3x7q2mzt4ab"))
        cloud.create_port(name="web-prod-loadbalancer")


@pytest.mark.parametrize("role", [pytest.param("member", marks=pytest.mark.thorough), "admin"])
def test_a_sweep_removes_exactly_the_orphans(cloud, other_cloud, run_module, proxy, role):
    mess = Mess(cloud, other_cloud)
    mess.add_scripts()
    mess.add_other_project()
    mess.add_cluster_api()
    mess.add_gardener()
    mess.add_juju()
    mess.add_heat()
    before, theirs = remaining(cloud), other_cloud.snapshot()
    user = cloud.admin if role == "admin" else cloud

    plan = run_module(MODULE, SWEEP | {"quotas": True}, check_mode=True, cloud=user).ok()
    assert ids(*plan["deleted"]) == mess.orphans and reasons(plan["kept"]) == mess.spared
    assert not plan.writes and not plan.warnings
    held = next(item for item in plan["kept"] if item["id"] == mess.held["id"])
    assert ids(*held["held_by"]) == ids(mess.port, mess.server, mess.rule)
    assert all(name in held["detail"] for name in ("port ci-live", "server live", "security group database"))

    proxy.always(quirks.small_pages(15))
    done = run_module(MODULE, SWEEP | {"approved": plan["deleted"]}, cloud=user).ok()
    assert ids(*done["deleted"]) == mess.orphans and reasons(done["kept"]) == mess.spared
    assert remaining(cloud) == before - mess.orphans and other_cloud.snapshot() == theirs

    again = run_module(MODULE, SWEEP | {"quotas": True}, cloud=user).ok()
    assert not again.changed and not again.writes
    for name, quota in plan["quotas"].items():
        assert again["quotas"][name]["before"] == quota["after"]


def test_what_comes_to_life_after_the_plan_is_kept(cloud, run_module, proxy):
    names = ("paired", "published", "touched", "renamed", "raced", "vanished", "refused", "orphan")
    ports = {name: cloud.create_port(name=f"ci-{name}") for name in names}
    ours = cloud.create_port(name="ci-ours", description=mark("shop/web-1"))
    joined = group(cloud, "ci-joined")

    def meddle(_):
        pairs = [{"ip_address": address(ports["paired"])}]
        cloud.create_port(allowed_address_pairs=pairs, security_groups=[joined["id"]])
        cloud.create_floating_ip(ports["published"])
        cloud.request("PUT", "neutron", f"/ports/{ports['touched']['id']}/tags/keep")
        cloud.update("port", ports["renamed"]["id"], name="production")
        cloud.delete("port", ports["vanished"]["id"])
        cloud.boot("web-1", metadata={"portkeeper:mark": mark("shop/web-1")})

    def claim(_):
        cloud.update("port", ports["raced"]["id"], device_owner="acme:nic")

    rules = [
        proxy.on(lambda request: request.path == "/ports" and "id" in request.query, faults.before(meddle)),
        proxy.on(f"DELETE /ports/{ports['raced']['id']}", faults.before(claim)),
        proxy.on(f"DELETE /ports/{ports['refused']['id']}", faults.refuse(403, "not today")),
    ]
    result = run_module(MODULE, {"select": [{"name": "ci-*"}], "exclude": "tag: keep", "min_age": 0})

    assert all(rule.hits for rule in rules)
    assert result.failed and result.changed and "not today" in result.msg
    assert ids(*result["errors"]) == ids(ports["refused"])
    assert ids(*result["deleted"]) == ids(ports["vanished"], ports["orphan"])
    assert reasons(result["kept"]) == {
        ports["paired"]["id"]: "vip",
        ports["published"]["id"]: "vip",
        ports["touched"]["id"]: "excluded",
        ports["renamed"]["id"]: "changed",
        ports["raced"]["id"]: "infrastructure",
        ours["id"]: "server_exists",
        joined["id"]: "in_use",
    }
    assert remaining(cloud) >= ids(*result["kept"], *result["errors"]) and not cloud.get("port", ports["orphan"]["id"])


def test_limits_and_doubts_delete_nothing(cloud, run_module, proxy):
    ports = [cloud.create_port(name=f"gone-nic{n}-k3x7q2mzt4ab") for n in (1, 2)]
    twins = [cloud.create("network", name="twin") for _ in range(2)]
    by_heat = {"select": [{"made_by": "heat"}], "min_age": 0}

    unknown = run_module(MODULE, {"select": [{"network": "twin"}], "exclude": [{"network": "db", "subnet": "app-v4"}]})
    assert unknown.failed and all(twin["id"] in unknown.msg for twin in twins)
    assert "exclude[0].subnet: there is no subnet 'app-v4' on that network" in unknown.msg

    refused = run_module(MODULE, by_heat | {"max_deletions": 1})
    assert refused.failed and not refused.changed and "max_deletions" in refused.msg
    assert ids(*refused["deleted"]) == ids(*ports) and refused["summary"]["refused"]

    rule = proxy.on("GET /stacks", faults.refuse(403))
    assert run_module(MODULE, by_heat).ok()["summary"]["kept_by_reason"] == {"unproven": 2}
    assert rule.hits

    proxy.always(quirks.small_pages(2))
    proxy.on(lambda request: request.path == "/ports" and "marker" in request.query, faults.refuse(403))
    assert run_module(MODULE, by_heat).failed
    assert not proxy.writes

    proxy.clear()
    for quirk in (quirks.drop_service("heat"), quirks.drop_service("cinder"), quirks.hide_extensions("trunk")):
        proxy.always(quirk)
    assert run_module(MODULE, by_heat).ok()["summary"]["kept_by_reason"] == {"unproven": 2}
    assert remaining(cloud) == ids(*ports)
    run_module(MODULE, {"select": [{"subnet": "app-v4"}], "min_age": 0}).ok()
    assert not remaining(cloud)


def test_requests_do_not_grow_with_the_plan(cloud, run_module):
    counts = []
    for size in (2, 58):
        cloud.request("POST", "neutron", "/ports", {"ports": [{"network_id": cloud.id("network", "app")}] * size})
        counts.append(len(run_module(MODULE, {"select": EVERYTHING, "min_age": 0}, check_mode=True).ok().requests))
    assert counts[0] == counts[1]

    done = run_module(MODULE, {"select": EVERYTHING, "min_age": 0}).ok()
    assert len(done.writes) == 60 and not remaining(cloud)
    # Two batches, each with ten reads for its second look. Check mode makes five of them: the trunks, and unseen uses.
    assert len(done.requests) == counts[1] - 5 + 60 + 2 * 10
