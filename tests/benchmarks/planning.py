"""The cases that only plan, for large fleets."""

import json

from tests.compatibility import releases

from .bench import Bench, expect
from .contenders import EMPTY_TASK, LIST, OURS, RELEASED, instance_options

USER_DATA_BYTES = 49_000


def check(bench: Bench) -> None:
    bench.reset()
    count, old = 10 * bench.sizes.fleet, bench.contenders.directory / "released"
    playbook = releases.unpack(releases.SECOND, old) / "playbooks/provision.yml"
    for label in bench.turns("a tenth", RELEASED, OURS):
        command = bench.contenders.fleet(OURS, "provision", count // 10 if label == "a tenth" else count, bench.flavor)
        if label == RELEASED:
            command[1] = playbook
        run = bench.run([*command, "--check"], env={"ANSIBLE_COLLECTIONS_PATH": str(old)} if label == RELEASED else {})
        expect("a plan", "changed=1" in run.output, True)
        bench.record("check", count, label, run)


def check_hosts(bench: Bench) -> None:
    bench.reset()
    count, contenders = 20 * bench.sizes.fleet, bench.contenders
    empty = contenders.directory / "empty.json"
    empty.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [{"debug": {"msg": ""}}]}]))
    for label in bench.turns(LIST, EMPTY_TASK, OURS):
        if label == LIST:
            command = contenders.fleet(OURS, "provision", count, bench.flavor)
        else:
            command = contenders.hosts(count, bench.flavor)
            command[1] = empty if label == EMPTY_TASK else command[1]
        run = bench.run([*command, "--check"])
        expect("a plan", f"Plan: {4 * count} to add" in run.output, label != EMPTY_TASK)
        bench.record("check-hosts", count, label, run)


def check_user_data(bench: Bench) -> None:
    bench.reset()
    count = 50 * bench.sizes.fleet
    defaults = instance_options(bench.flavor) | {"user_data": "#!/bin/sh\n".ljust(USER_DATA_BYTES, "#")}
    for who in bench.turns(OURS):
        command = bench.contenders.fleet(who, "provision", count, bench.flavor, portkeeper_defaults=defaults)
        run = bench.run([*command, "--check"])
        expect("a plan", f"Plan: {4 * count} to add" in run.output, True)
        bench.record("check-user-data", count, who, run)
