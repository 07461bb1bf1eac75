"""A second run starts just before each write of a first one, which waits in the proxy meanwhile."""

from collections import Counter
from dataclasses import dataclass

import pytest

from tests.integration.cleanup.helpers import mark
from tests.integration.faults.extent import sample
from tests.integration.faults.scenarios import CLEANUP, INSTANCE, kind_of
from tests.integration.faults.world import mark_on, records_of
from tests.integration.mistakes.helpers import DATA, PAST_RIVALS, WITH_ADDRESS, predicted_and_run
from tests.integration.shop import Shop
from tests.support import faults

SHARING = {"managed_security_groups": ["web"], "security_groups": ["web"]}
WHOLE = Shop.args(ports=WITH_ADDRESS, volumes=DATA, **SHARING)
PLAIN = Shop.args()
ABSENT = {"deployment": "shop", "name": "web-1", "state": "absent"}
SWEEP = {"deployment": "shop", "min_age": 0}
DELETIONS = ("DELETE /floatingips/ID", "DELETE /ports/ID", "DELETE /volumes/ID", "DELETE /security-groups/ID")
MANIFEST, NOTICE = "POST /servers/ID/metadata", "PUT /servers/ID"


@dataclass(frozen=True)
class First:
    arguments: dict
    writes: tuple[str, ...]
    # web-1, as a second provision declares it.
    declared: dict
    standing: dict | None = None
    # A write that is refused, to start a rollback. Only the writes after it count.
    trigger: str | None = None
    module: str = INSTANCE


GROWN = Shop.args(ports=["app", "db"])
ADDRESSED = Shop.args(ports=WITH_ADDRESS)
FIRSTS = {
    "provision": First(
        WHOLE,
        (
            *("POST /security-groups", "PUT /security-groups/ID/tags", "POST /volumes", "POST /volumes/ID/metadata"),
            *("POST /ports", "POST /servers", "POST /floatingips", MANIFEST),
        ),
        WHOLE,
    ),
    "rollback": First(WHOLE, (NOTICE, "DELETE /servers/ID", *DELETIONS), WHOLE, trigger=MANIFEST),
    "change": First(
        GROWN, (MANIFEST, "POST /ports", "POST /servers/ID/os-interface", MANIFEST, MANIFEST), GROWN, PLAIN
    ),
    "change_rollback": First(
        GROWN, (NOTICE, "DELETE /ports/ID", MANIFEST, NOTICE), GROWN, PLAIN, "POST /servers/ID/os-interface"
    ),
    "teardown": First(ABSENT, ("DELETE /servers/ID", *DELETIONS), WHOLE, WHOLE),
    "prune": First(
        Shop.args(name="other", prune=True),
        ("DELETE /servers/ID", "DELETE /ports/ID"),
        PLAIN,
        Shop.args(instances=["web-1", "other"]),
    ),
    "cleanup": First(SWEEP, DELETIONS[:2], ADDRESSED, module=CLEANUP),
}
SECONDS = {
    "same": lambda first: (INSTANCE, first.declared),
    "another": lambda first: (INSTANCE, Shop.args(name="other", **(SHARING if first.declared is WHOLE else {}))),
    "teardown": lambda _: (INSTANCE, ABSENT),
    "prune": lambda _: (INSTANCE, Shop.args(name="other", prune=True)),
    "cleanup": lambda _: (CLEANUP, SWEEP),
}
CASES = [
    pytest.param(first, position, second, id=f"{name}-{position}-{write.replace(' /', '-')}-{other}")
    for name, first in FIRSTS.items()
    for position, write in enumerate(first.writes, 1)
    for other, second in SECONDS.items()
]


def prepare(cloud, run_module, first):
    if first.standing:
        run_module(INSTANCE, first.standing).ok()
    if first.module == CLEANUP:
        own = mark("shop/web-1")
        cloud.create_floating_ip(cloud.create_port(name="web-1-app", description=own), description=own)


def removes_web_1(arguments):
    return arguments is ABSENT or arguments.get("prune")


def is_waiting(run):
    """It has looked at the cloud several times without a write, so it waits for the first run."""
    requests = run.client.requests
    last_write = max((index for index, request in enumerate(requests) if request.is_write), default=0)
    return sum(request.matches("GET /trunks") for request in requests[last_write:]) >= 4


def assert_it_stands(cloud, instance):
    server = cloud.get("server", instance["id"])
    assert server and server["status"] == "ACTIVE" and not server["OS-EXT-STS:task_state"]
    assert {port["id"] for port in cloud.ports(device_id=server["id"])} == {port["id"] for port in instance["ports"]}
    attached = {volume["id"] for volume in server["os-extended-volumes:volumes_attached"]}
    assert attached == {volume["id"] for volume in instance["volumes"]}
    for port in instance["ports"]:
        linked = [address["floating_ip_address"] for address in cloud.floating_ips(port_id=port["id"])]
        assert linked == ([port["floating_ip"]] if port["floating_ip"] else [])


@pytest.mark.parametrize(("first", "position", "second"), sample(CASES, 3))
def test_second_run(cloud, shop, proxy, run_module, first, position, second):
    cloud.create_port(name="web-1-app")
    cloud.create_floating_ip()
    start = cloud.snapshot()
    proxy.always(PAST_RIVALS)
    prepare(cloud, run_module, first)

    module, arguments = second(first)
    runs, earlier = [], len(proxy.requests)

    def is_the_firsts(request):
        return request.is_write and request.client is proxy.requests[earlier].client

    def start_the_second(_request):
        runs.append(run_module.start(module, arguments))
        cloud.wait_until(lambda: not runs[0].running or is_waiting(runs[0]), seconds=280)

    trigger = first.trigger and proxy.on(lambda r: is_the_firsts(r) and kind_of(r) == first.trigger, faults.refuse(403))
    meeting = proxy.on(
        lambda r: is_the_firsts(r) and (not trigger or (trigger.hits and r not in trigger.hits)),
        faults.before(start_the_second),
        nth=position,
    )
    result = run_module(first.module, first.arguments | {"api_timeout": 300})
    results = [(first.arguments, result), (arguments, runs[0].wait())]
    proxy.clear()
    proxy.always(PAST_RIVALS)
    print(*(f"{outcome!r}\n{outcome.writes}" for _, outcome in results), sep="\n")
    assert kind_of(meeting.hits[0]) == first.writes[position - 1]

    # What a provision has reported stays, unless the other run was told to remove it. A provision that starts once a
    # removal has taken the server is the later of the two.
    is_later = removes_web_1(first.arguments) and position > 1
    may_go = (removes_web_1(first.arguments) and not is_later) or removes_web_1(arguments)
    for given, outcome in results:
        if "image" in given and not outcome.failed and not (may_go and given["name"] == "web-1"):
            assert_it_stands(cloud, outcome["instance"])
    if first.standing and not (removes_web_1(first.arguments) or removes_web_1(arguments)):
        assert not any(outcome.sent("DELETE /servers/" + "?" * 36) for _, outcome in results)
    assert not (arguments.get("name") == "other" and not removes_web_1(arguments) and results[1][1].failed)

    now = records_of(cloud.snapshot())
    assert {key: now.get(key) for key in records_of(start)} == records_of(start)
    twins = Counter((mark_on(r), r.get("name"), frozenset(r.keys() & {"flavor", "size"})) for r in now.values())
    assert max(twins.values()) == 1, twins

    predicted_and_run(shop.absent, prune=True).ok()
    assert cloud.snapshot() == start


@pytest.mark.thorough
@pytest.mark.parametrize("first", FIRSTS.values(), ids=FIRSTS)
def test_the_list_of_writes_is_complete(cloud, proxy, run_module, first):
    prepare(cloud, run_module, first)
    trigger = proxy.on(lambda request: kind_of(request) == first.trigger, faults.refuse(403))
    writes = run_module(first.module, first.arguments).writes
    assert tuple(map(kind_of, writes[writes.index(trigger.hits[0]) + 1 :] if first.trigger else writes)) == first.writes
