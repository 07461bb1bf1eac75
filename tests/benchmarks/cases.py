"""The cases. Each sets up the cloud, runs the contenders in turn, and checks that they did the work."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.lab.api import Api
from tests.lab.layout import Lab, LabError
from tests.lab.projects import user_name

from . import traffic
from .contenders import FLOOR, OURS, PEER, Command, Contenders, instance_names
from .measure import Figures, Measurement, measure
from .results import Results, Row
from .state import add_orphans, copy_databases

PLAYBOOK_FAILED = 2


@dataclass(frozen=True)
class Sizes:
    few: int = 10
    fleet: int = 100
    orphans: int = 1000
    crowd: int = 10_000


TINY = Sizes(few=3, fleet=2, orphans=6, crowd=40)


@dataclass
class Bench:
    lab: Lab
    contenders: Contenders
    results: Results
    sizes: Sizes
    rounds: int
    peer_rounds: int
    distant: bool

    def __post_init__(self) -> None:
        self.api = Api(self.lab, user_name("demo", "lab"), "demo")
        self.flavor = "slow" if self.distant else "small"

    def turns(self, *contenders: str) -> Iterator[str]:
        for round_number in range(self.rounds):
            yield from (who for who in contenders if who != PEER or round_number < self.peer_rounds)

    def run(self, command: Command, status: int = 0) -> Measurement:
        env, directory = self.contenders.env, self.contenders.directory
        return measure(self.lab, command, env, directory, distant=self.distant, status=status)

    def record(self, kind: str, size: int, who: str, run: Measurement, extra: Figures | None = None) -> None:
        row = Row(kind, size, self.distant)
        self.results.add(row, who, run.figures | (extra or {}))
        print(f"{row.title}: {who} {run.figures['wall']:.1f} s", file=sys.stderr)

    def reset(self, orphans: int = 0) -> None:
        copy_databases(self.lab.seeded, self.lab.data)
        if orphans:
            add_orphans(self.lab, self.api, orphans)

    def expect_instances(self, count: int) -> None:
        names = instance_names(count)
        servers = self.api.list("server", status="ACTIVE")
        networks = [network["id"] for network in self.api.list("network", name=["app", "db"])]
        ports = [port for port in self.api.list("port", network_id=networks) if port["name"]]
        groups = [group for group in self.api.list("security_group") if group["name"] != "default"]
        rules = [rule for group in groups for rule in group["security_group_rules"] if rule["direction"] == "ingress"]
        expect("servers", sorted(server["name"] for server in servers), sorted(names))
        expect("attached ports", [bool(port["device_id"]) for port in ports], [True] * 2 * count)
        expect("groups and rules", (len(groups), len(rules)), (count, 2 * count))

    def provision(self, kind: str, who: str, count: int, label: str = "") -> None:
        run = self.run(self.contenders.fleet(who, "provision", count, self.flavor))
        self.expect_instances(count)
        extra = traffic.waiting(run) | traffic.besides_polls(run.requests) if who == OURS else {}
        self.record(kind, count, label or who, run, extra)

    def rerun(self, kind: str, who: str, count: int, flavor: str) -> None:
        servers = self.api.list("server") if who == PEER else []
        existing = {server["name"]: {"tags": server["tags"], "metadata": server["metadata"]} for server in servers}
        run = self.run(self.contenders.fleet(who, "provision", count, flavor, existing=existing))
        expect("writes in a rerun", [request for request in run.requests if request.is_write], [])
        self.record(kind, count, who, run, traffic.per_task(run.requests) if who == OURS else {})

    def teardown(self, kind: str, who: str, count: int, label: str = "") -> None:
        run = self.run(self.contenders.fleet(who, "teardown", count, self.flavor))
        self.expect_instances(0)
        self.record(kind, count, label or who, run, traffic.besides_polls(run.requests))

    def plan_sweep(self, kind: str, who: str, count: int, label: str = "") -> None:
        run = self.run(self.contenders.sweep(who, check=True))
        expect(f"a plan for {count} ports", bool(re.search(rf"\b{count} port", run.output)), True)
        self.record(kind, self.sizes.crowd, label or who, run)

    @property
    def saved_fleet(self) -> Path:
        """Among the lab's data, so that it goes when the lab is reset or built anew."""
        return self.lab.data / f"fleet-{self.sizes.fleet}"

    def save_fleet(self) -> None:
        copy_databases(self.lab.data, self.saved_fleet)

    def restore_fleet(self) -> None:
        if not self.saved_fleet.exists():
            print("building the fleet, once", file=sys.stderr)
            self.reset()
            self.run(self.contenders.fleet(OURS, "provision", self.sizes.fleet, "slow"))
            self.save_fleet()
        copy_databases(self.saved_fleet, self.lab.data)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise LabError(f"{what}: expected {wanted}, found {found}")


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


def check(bench: Bench) -> None:
    bench.reset()
    counts = {"a tenth": bench.sizes.fleet, OURS: 10 * bench.sizes.fleet}
    for label in bench.turns(*counts):
        run = bench.run([*bench.contenders.fleet(OURS, "provision", counts[label], bench.flavor), "--check"])
        expect("a plan", "changed=1" in run.output, True)
        bench.record("check", counts[OURS], label, run)


CASES: dict[str, Callable[[Bench], None]] = {
    case.__name__: case for case in (ten, hundred, rerun, hosts, inventory, stragglers, crowded, sweep, orphans, check)
}
