"""What must hold of the verdicts in any project."""

import random
from dataclasses import replace

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.verdicts import judge
from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.heat import Stack
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.floating_ip.record import FloatingIp
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import Port
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import (
    Rule,
    SecurityGroup,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.record import Server
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.trunk.record import Trunk
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.volume.record import Volume
from ansible_collections.portkeeper.openstack.plugins.module_utils._orphans.evidence import Unknown
from tests.unit.module_utils.builders import (
    EVERYTHING,
    evidence,
    floating_ip,
    group,
    port,
    request,
    server,
    trunk,
    volume,
)

FAILED = Unknown("it failed")
LISTINGS = (Volume, Server)
LOOKUPS = ("shared_ids", "naming_rules", "network_names", "stacks")
CAPO = "Created by cluster-api-provider-openstack cluster prod"
JUJU = "juju-0f0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a22-5b0c5d1e-7a52-4c1b-9d0e-3f6f2f1c8a11"
PORTS = ("m-0", "m-1", "vm-port-0", "a", "b", "c", "d", "e")
GROUPS = ("g", "h", "i", "k8s-cluster-ns-prod-secgroup-worker", "shoot--dev--web", JUJU, JUJU + "-1")
SERVERS = ("m", "web", "juju-1c8a11-default-1", "shoot--dev--web-z1")
INSTANCES = ("shop/web-1", "shop/web-2", "blog/web-1")
REQUESTS = (
    {},
    {"deployment": "shop", "instances": ["web-1"], "min_age": 0},
    {"select": EVERYTHING},
    {"select": EVERYTHING, "exclude": [{"server_gone": True}]},
    {"select": [{"server_gone": True}, {"kind": "security_group"}]},
    {"select": [{"made_by": tool} for tool in ("cluster_api", "juju", "portkeeper")], "min_age": 0},
)


def project(seed):
    dice = random.Random(seed)

    def maybe(*values, otherwise=None):
        return dice.choice(values) if dice.random() < 0.35 else otherwise

    def some(values):
        return [value for value in values if dice.random() < 0.15]

    def common():
        return {
            "owner": maybe(*INSTANCES, "shop"),
            "age": dice.choice([5] + [3600] * 15),
            "description": maybe(CAPO, otherwise=""),
        }

    statuses = ("ACTIVE", "BUILD", "ERROR", "SOFT_DELETED", "SOFT_DELETED")
    addresses = [f"10.0.0.{n}" for n in range(len(PORTS))]
    return evidence(
        *(
            server(name, owner=maybe(*INSTANCES), status=dice.choice(statuses), ports=some(PORTS))
            for name in dice.sample(SERVERS, dice.randint(0, 3))
        ),
        *(
            port(name, ip=ip, server=maybe(*SERVERS), groups=some(GROUPS), pairs=pairs, **common())
            for name, ip in zip(PORTS, addresses, strict=True)
            for pairs in [some([dice.choice(addresses), "10.0.0.0/30"])]
        ),
        *(group(name, naming=some(GROUPS), **common()) for name in GROUPS),
        *(floating_ip(name, maybe(*PORTS), **common()) for name in ("x", "y", "z")),
        trunk("t", *dice.sample(PORTS, 2), **common()),
        volume("v", owner=dice.choice(INSTANCES), status=maybe("creating", "reserved", otherwise="available")),
        shared_ids=some(GROUPS),
        naming_rules=[Rule(id=name, security_group_id="theirs", remote_group_id=name) for name in some(GROUPS)],
        network_names=maybe({"shoot--dev--web"}, {"k8s-clusterapi-cluster-ns-prod"}, otherwise=()),
        stacks=maybe([Stack(name="s", resource_names=frozenset(["vm"]), resource_ids=frozenset(some(PORTS)))]),
    )


def cases(count):
    return ((request(**REQUESTS[seed % len(REQUESTS)]), project(seed)) for seed in range(count))


def going(asked, seen):
    return {resource.id for resource in judge(asked, seen).going}


def with_one_failure(seen):
    for kind in LISTINGS:
        yield kind, seen.with_listing(kind, FAILED)
    for lookup in LOOKUPS:
        yield lookup, replace(seen, **{lookup: FAILED})
    for server_id in seen.unlisted_servers:
        yield "server", replace(seen, unlisted_servers={**seen.unlisted_servers, server_id: FAILED})
    for lost in seen.listed_servers.values():
        listed = [Server(id=lost.id, status="UNKNOWN") if found is lost else found for found in seen.all(Server)]
        yield "cell", seen.with_listing(Server, listed)


def test_a_failed_lookup_never_turns_keep_into_delete():
    mattered = set()
    for asked, seen in cases(240):
        before = going(asked, seen)
        for lookup, blinded in with_one_failure(seen):
            after = going(asked, blinded)
            assert after <= before, (lookup, asked, seen)
            if after < before:
                mattered.add(lookup)
    assert mattered == {*LISTINGS, *LOOKUPS, "server", "cell"}


def test_nothing_that_stays_depends_on_what_goes():
    for asked, seen in cases(300):
        gone = going(asked, seen)
        staying = [found for found in seen.candidates.values() if found.id not in gone]
        needed = {group_id for found in seen.all(Port) if found in staying for group_id in found.security_groups}
        needed |= {
            rule.remote_group_id for found in seen.all(SecurityGroup) if found in staying for rule in found.rules
        }
        needed |= {port_id for found in seen.all(Trunk) if found in staying for port_id in found.port_ids}
        needed |= {found.id for found in seen.all(Port) if found.server_id and seen.server(found.server_id)}
        targets = (seen.port_of(found) for found in seen.all(FloatingIp) if found in staying)
        needed |= {found.id for found in targets if found and not found.mark}
        live = {found.mark for found in seen.all(Server) if found.mark}
        needed |= {found.id for found in seen.owned if found.mark in live | {mark.shared for mark in live}}
        assert not gone & needed


def test_approval_only_narrows_and_a_whole_plan_is_approvable():
    for asked, seen in cases(120):
        planned = going(asked, seen)
        part = frozenset(sorted(planned)[::2])
        assert going(replace(asked, approved=frozenset(planned)), seen) == planned
        assert going(replace(asked, approved=frozenset(seen.candidates)), seen) == planned
        assert going(replace(asked, approved=part), seen) <= part


def test_the_order_of_replies_changes_no_verdict():
    for asked, seen in cases(120):
        assert going(asked, replace(seen, resources=seen.resources[::-1])) == going(asked, seen)
