"""A project's share of the cloud's evidence must lead to the verdicts that all of it would."""

import random
from dataclasses import replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.idle import idle
from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.reading.division import Division
from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.verdicts import answer, judge
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.network.record import Network, Subnet
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.port.record import FixedIp
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.router.record import Router
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.orphans import LONG_DOWN
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.connection import Project
from tests.unit.module_utils.builders import (
    EVERYTHING,
    evidence,
    floating_ip,
    group,
    port,
    request,
    server,
    trunk,
    verdicts,
    volume,
)

OWNERS = ("ours", "theirs", "third")


def random_cloud(rng):
    def owner():
        return {"project_id": rng.choice(OWNERS)}

    def some(choices):
        return rng.sample(choices, rng.choice([0, 0, 1, 2]))

    groups, ports = [f"g{n}" for n in range(6)], [f"p{n}" for n in range(14)]
    pairs = ["10.0.0.3", "10.0.0.7", "10.0.0.8/30", "10.0.0.0/29", "0.0.0.0/0"]
    return [
        *(server(f"s{n}", **owner()) for n in range(2)),
        *(group(name, naming=some(groups), **owner()) for name in groups),
        *(
            port(
                name,
                server=rng.choice([None, None, "s0", "s1", "gone"]),
                ip=f"10.0.0.{number}",
                pairs=some(pairs) if rng.random() < 0.3 else (),
                groups=some(groups),
                **owner(),
            )
            for number, name in enumerate(ports)
        ),
        *(floating_ip(f"f{n}", rng.choice([None, *ports]), **owner()) for n in range(4)),
        trunk("t", *rng.sample(ports, 2), **owner()),
    ]


@pytest.mark.parametrize("seed", range(150))
def test_a_share_frees_what_the_whole_would(seed):
    whole = evidence(*random_cloud(random.Random(seed)))
    options = {"select": EVERYTHING, "all_projects": True}

    def going(seen):
        return {key for key, verdict in verdicts(seen, **options).items() if verdict == "goes"}

    for name in OWNERS:
        share = Division(whole).share_of(Project(id=name, name=name))
        assert going(share) == going(replace(whole, project_id=name))


def test_the_shares_of_one_network_add_up_to_little_more_than_the_cloud():
    ports = [
        port(f"p{n}", ip=f"10.0.{n // 250}.{n % 250}", pairs=["10.0.0.0/8"], project_id=f"project{n % 100}")
        for n in range(2000)
    ]
    division = Division(evidence(*ports))

    shares = [division.share_of(Project(id=owner, name="")) for owner in division.owners]

    assert sum(len(share.resources) for share in shares) == 2000 + 100


def test_what_is_idle():
    seen = evidence(
        server("failed", status="ERROR"),
        server("forgotten", status="SHUTOFF", age=LONG_DOWN),
        server("resting", status="SHUTOFF"),
        server("running", status="ACTIVE", age=LONG_DOWN),
        volume("kept", owner="shop/db", keep="true"),
        volume("leaked", owner="shop/web"),
        *[volume("spare"), volume("new", age=1), volume("used", server_ids=("running",), status="in-use")],
    )

    found = {resource.id: reason for resource, reason, _ in idle(judge(request(), seen), request(min_age="10m"))}

    assert found == {"failed": "error", "forgotten": "stopped", "kept": "unattached", "spare": "unattached"}


def topology(kind, name, **fields):
    return kind(id=name, name=name, **{"project_id": "ours", **fields})


def test_a_running_server_of_a_deleted_project_keeps_its_whole_way_out():
    def plug(router, network):
        fields = {"device_owner": "network:router_interface", "device_id": router, "network_id": network}
        return port(f"{router}-{network}", fixed_ips=(FixedIp(f"{network}-v4", "10.0.0.1"),), **fields)

    networks = ("inner", "transit", "unused")
    whole = evidence(
        server("web", status="ACTIVE"),
        port("nic", server="web", network_id="inner", fixed_ips=(FixedIp("inner-v4", "10.0.0.5"),)),
        *(plug("first", "inner"), plug("first", "transit"), plug("edge", "transit")),
        *[
            *(topology(Router, name) for name in ("first", "edge")),
            *(topology(Network, name) for name in networks),
            *(topology(Subnet, f"{name}-v4", network_id=name) for name in networks),
        ],
    )
    share = Division(whole).share_of(Project(id="ours", name="", state="deleted"))

    found = verdicts(share, select=[{"project_gone": True}], all_projects=True)

    assert {key for key, verdict in found.items() if verdict == "goes"} == {"unused", "unused-v4"}


def test_a_share_knows_the_networks_that_are_lent_to_it():
    networks = [
        topology(Network, "prod", project_id="theirs", shared=True),
        topology(Network, "own", project_id="theirs"),
    ]

    assert Division(evidence(*networks)).share_of(Project(id="ours", name="")).network_names == {"prod"}


def test_an_orphan_that_goes_with_its_own_project_no_longer_blocks_anothers_network():
    network = topology(Network, "app")
    division = Division(evidence(port("orphan", project_id="theirs"), port("used", server="s"), *[network]))
    shares = [division.share_of(Project(id=name, name="")) for name in ("ours", "theirs")]

    assert [holder.id for holder in answer(network, shares, {"orphan"}).holders] == ["used"]
