"""Each write of a notice, of the deletion of waste and of a restoration meets each fault."""

import pytest

from tests.integration.cleanup import waste
from tests.integration.cleanup.helpers import MODULE
from tests.support import faults

from .extent import sample

KINDS = (
    "port",
    "security_group",
    "trunk",
    "floating_ip",
    "record_set",
    "server",
    "volume",
    "volume_snapshot",
    "load_balancer",
)
FAULTS = {
    "refused": lambda: faults.refuse(403),
    "lost": faults.drop_reply,
    "killed": lambda: faults.done_then(faults.kill()),
}
# By scenario: what makes the waste, and its writes in each step.
SCENARIOS = {
    "neutron": (
        lambda cloud: cloud.create_floating_ip(waste.restorable(cloud)),
        {
            "notice": [
                "PUT /floatingips/*/tags/*",
                "PUT /trunks/*/tags/*",
                "PUT /ports/*/tags/*",
                "PUT /security-groups/*/tags/*",
            ],
            "withdraw": [
                "DELETE /floatingips/*/tags/*",
                "DELETE /trunks/*/tags/*",
                "DELETE /ports/*/tags/*",
                "DELETE /security-groups/*/tags/*",
            ],
            "delete": ["DELETE /floatingips/*", "DELETE /trunks/*", "DELETE /ports/*", "DELETE /security-groups/*"],
            "restore": [
                *("POST /security-groups", "DELETE /security-group-rules/*", "POST /security-group-rules"),
                *(
                    "PUT /security-groups/*/tags",
                    "PUT /security-groups/" + "?" * 36,
                    "POST /ports",
                    "PUT /ports/*/tags",
                ),
                *("POST /trunks", "PUT /trunks/*/tags", "POST /floatingips"),
            ],
        },
    ),
    "storage": (
        lambda cloud: waste.snapshot(cloud, "waste-snapshot", cloud.create_volume("waste-volume")),
        {
            "notice": ["POST /snapshots/*/metadata", "POST /volumes/*/metadata"],
            "withdraw": ["DELETE /snapshots/*/metadata/*", "DELETE /volumes/*/metadata/*"],
            "delete": ["DELETE /snapshots/*", "DELETE /volumes/*"],
        },
    ),
    "server": (
        lambda cloud: waste.stopped(cloud, "waste-server"),
        {"notice": ["PUT /servers/*"], "withdraw": ["PUT /servers/*"], "delete": ["DELETE /servers/*"]},
    ),
    "balancer": (
        lambda cloud: waste.balancer(cloud, "waste-balancer"),
        {
            **{step: ["PUT /lbaas/loadbalancers/*"] for step in ("notice", "withdraw")},
            "delete": ["DELETE /lbaas/loadbalancers/*"],
        },
    ),
    "name": (
        lambda cloud: waste.dangling(cloud, cloud.create_zone(), "waste-name", description="old"),
        {
            **{step: ["PUT /zones/*/recordsets/*"] for step in ("notice", "withdraw")},
            "delete": ["DELETE /zones/*/recordsets/*"],
            "restore": ["POST /zones/*/recordsets"],
        },
    ),
}
CASES = [
    pytest.param(name, step, write, fault, id=f"{name}-{step}-{write.replace(' ', '-')[:40]}-{fault}")
    for name, (_, steps) in SCENARIOS.items()
    for step, writes in steps.items()
    for write in writes
    for fault in FAULTS
]


def is_at_rest(cloud):
    records = (one for kind in ("server", "volume", "volume_snapshot", "load_balancer") for one in cloud.own(kind))
    keys = ("status", "provisioning_status", "OS-EXT-STS:task_state")
    return {one.get(key) for one in records for key in keys} <= {None, "ACTIVE", "SHUTOFF", "available"}


def play(cloud, run_module, proxy, undo, name, meet):
    """`meet` gets the name of each step, and what runs it."""
    make, steps = SCENARIOS[name]
    make(cloud)
    select = [{"name": "waste-*"}, {"kind": "floating_ip"}, {"name": "waste-*", "kind": waste.NAMED}]
    before, options = waste.but_for_ids(cloud), {"select": select, "grace": "7d", "undo": str(undo)}

    def step(title, day, module=MODULE, arguments=options):
        waste.go_to(proxy, day)
        meet(title, lambda: run_module(module, arguments, cloud=cloud.admin))

    def standing():
        found = [(kind, one) for kind in KINDS for one in cloud.own(kind)]
        waste_only = [(kind, one) for kind, one in found if one.get("name", "waste-").startswith("waste-")]
        return {len(waste.notices(cloud, kind, one)) for kind, one in waste_only}

    step("notice", 40)
    assert standing() == {1}
    step("withdraw", 41, arguments=options | {"exclude": [{"name": "*"}]})
    assert standing() == {0}
    step("again", 42)
    step("delete", 50)
    assert standing() == set()
    if "restore" in steps:
        step("restore", 50, "orphan_restore", {"from": str(undo)})
        assert waste.but_for_ids(cloud) == before and len(cloud.security_groups()) <= 2


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_list_of_writes_is_complete(cloud, run_module, proxy, tmp_path, name):
    def meet(step, run):
        sent, listed = run().ok().writes, SCENARIOS[name][1][step.replace("again", "notice")]
        assert all(any(map(request.matches, listed)) for request in sent), sent

    play(cloud, run_module, proxy, tmp_path / "undo", name, meet)


@pytest.mark.parametrize(("name", "step", "write", "fault"), sample(CASES, 4))
def test_write(cloud, run_module, proxy, tmp_path, name, step, write, fault):
    def meet(title, run):
        if title == step:
            rule = proxy.on(write, FAULTS[fault]())
            result = run()
            assert rule.hits and (result.killed if fault == "killed" else result.failed == (fault == "refused")), result
            cloud.wait_until(lambda: is_at_rest(cloud))
        run().ok()

    play(cloud, run_module, proxy, tmp_path / "undo", name, meet)


def test_a_notice_waits_for_whoever_edits_the_load_balancer_first_and_keeps_their_tag(cloud, run_module, proxy):
    balancer = waste.balancer(cloud, "waste-balancer")
    edit = faults.before(lambda _: cloud.update("load_balancer", balancer["id"], tags=["theirs"]))
    waste.go_to(proxy, 40)
    rule = proxy.on("PUT /lbaas/loadbalancers/*", edit)
    run_module(
        MODULE, {"select": [{"kind": "load_balancer", "name": "waste-*"}], "grace": "7d"}, cloud=cloud.admin
    ).ok()
    [now] = cloud.own("load_balancer")
    assert rule.hits and "theirs" in now["tags"] and len(waste.notices(cloud, "load_balancer", now)) == 1
