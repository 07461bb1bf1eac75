"""The cases. Each sets up the cloud, runs the contenders in turn, and checks that they did the work."""

import json
from collections.abc import Callable

from tests.lab.seed import create_image

from . import traffic
from .balanced import balanced
from .bench import Bench, expect
from .contenders import FLOOR, OURS, PEER, instance_names
from .planning import check, check_hosts, check_user_data
from .state import copy_databases
from .survey import survey
from .whole import importing, whole, whole_rerun

PLAYBOOK_FAILED = 2


def ten(bench: Bench) -> None:
    for who in bench.turns(FLOOR, OURS, PEER):
        bench.reset()
        bench.provision("provision", who, bench.sizes.few)
        bench.rerun("rerun", who, bench.sizes.few, bench.flavor)
        bench.teardown("teardown", who, bench.sizes.few)


def hundred(bench: Bench) -> None:
    for who in bench.turns(FLOOR, OURS):
        bench.reset()
        bench.provision("provision-fleet", who, bench.sizes.fleet)
    if bench.distant:
        bench.save_fleet()


def rerun(bench: Bench) -> None:
    bench.restore_fleet()
    for who in bench.turns(FLOOR, OURS, PEER):
        bench.rerun("rerun-fleet", who, bench.sizes.fleet, "slow")


def hosts(bench: Bench) -> None:
    bench.restore_fleet()
    count, contenders = bench.sizes.fleet, bench.contenders
    for label in bench.turns("list", "hosts"):
        is_list = label == "list"
        run = bench.run(
            contenders.fleet(OURS, "provision", count, "slow") if is_list else contenders.hosts(count, "slow")
        )
        expect("writes in a rerun", [request for request in run.requests if request.is_write], [])
        expect("an unchanged fleet", f"{count} instances are unchanged" in run.output, True)
        bench.record("rerun-hosts", count, label, run)


def changes(bench: Bench) -> None:
    count, contenders = bench.sizes.few, bench.contenders
    [image] = bench.api.list("image", name="bench-image") or [create_image(bench.api, "bench-image")]
    bench.reset()
    bench.run(contenders.fleet(OURS, "provision", count, bench.flavor))
    saved = contenders.directory / "unchanged"
    copy_databases(bench.lab.data, saved)
    steps = {
        "resize": ("medium", "flavor", "original_name", "medium"),
        "rebuild": ("bench-image", "image", "id", image["id"]),
    }
    for step, (target, part, key, wanted) in steps.items():
        for who in bench.turns(FLOOR, OURS):
            copy_databases(saved, bench.lab.data)
            run = bench.run(contenders.change(who, step, count, bench.flavor, target))
            found = [server[part][key] for server in bench.api.list("server") if server["status"] == "ACTIVE"]
            expect(f"each server's {part}", found, [wanted] * count)
            bench.record(step, count, who, run)


def inventory(bench: Bench) -> None:
    bench.restore_fleet()
    for who in bench.turns(FLOOR, OURS, PEER):
        run = bench.run(bench.contenders.inventory(who))
        listed = json.JSONDecoder().raw_decode(run.output, run.output.index("{\n"))[0]
        expect("hosts", len(listed["_meta"]["hostvars"]), bench.sizes.fleet)
        bench.record("inventory", bench.sizes.fleet, who, run)


def stragglers(bench: Bench) -> None:
    """The first two instances are slow and failing, and there are only two turns: all that they could occupy."""
    count = bench.sizes.few
    slow, failing, *others = instance_names(count)
    troubled = [{"name": slow, "metadata": {"lab:spawn_seconds": "30"}}, {"name": failing, "flavor": "spawn-fails"}]
    for label in bench.turns("calm", "troubled"):
        bench.reset()
        first = troubled if label == "troubled" else [slow, failing]
        command = bench.contenders.fleet(
            OURS, "provision", count, bench.flavor, portkeeper_instances=[*first, *others], portkeeper_concurrency=2
        )
        run = bench.run(command, PLAYBOOK_FAILED if label == "troubled" else 0)
        bench.record("stragglers", count, label, run, traffic.ready_after(run, others))


def crowded(bench: Bench) -> None:
    for label in bench.turns("empty", "crowded"):
        bench.reset(bench.sizes.crowd if label == "crowded" else 0)
        bench.provision("crowded-provision", OURS, 1, label)
        bench.teardown("crowded-teardown", OURS, 1, label)


def sweep(bench: Bench) -> None:
    bench.reset(bench.sizes.crowd // 10)
    for label in bench.turns("a tenth"):
        bench.plan_sweep("sweep", OURS, bench.sizes.crowd // 10, label)
    bench.reset(bench.sizes.crowd)
    for who in bench.turns(FLOOR, OURS):
        bench.plan_sweep("sweep", who, bench.sizes.crowd)


def orphans(bench: Bench) -> None:
    for who in bench.turns(FLOOR, OURS):
        bench.reset(bench.sizes.orphans)
        run = bench.run(bench.contenders.sweep(who, check=False))
        expect("ports left", [port["name"] for port in bench.api.list("port") if not port["device_id"]], [])
        bench.record("orphans", bench.sizes.orphans, who, run)


def notice(bench: Bench) -> None:
    count, undo = bench.sizes.orphans, bench.contenders.directory / "undo.jsonl"
    for label in bench.turns("plain", "notices", OURS):
        options = {} if label == "plain" else {"grace": "1s", "undo": str(undo)}
        if label != OURS:
            bench.reset(count)
        run = bench.run(bench.contenders.sweep(OURS, check=False, **options))
        left = [len(port["tags"]) for port in bench.api.list("port") if not port["device_id"]]
        expect("the tags of the ports that are left", left, [1] * count if label == "notices" else [])
        bench.record("notice", count, label, run)
    expect("lines of the undo file", len(undo.read_text().splitlines()), count * bench.rounds)


CASES: dict[str, Callable[[Bench], None]] = {
    case.__name__.replace("_", "-"): case
    for case in (
        *(ten, hundred, rerun, hosts, whole, whole_rerun, balanced, changes, importing, inventory),
        *(stragglers, crowded, sweep, survey, orphans, notice, check, check_hosts, check_user_data),
    )
}
