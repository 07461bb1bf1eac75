"""What the cases share: the lab, the turns, and the steps that are measured and checked."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tests.lab.api import Api
from tests.lab.layout import Lab, LabError
from tests.lab.projects import user_name

from . import traffic
from .contenders import OURS, PEER, TOFU, Command, Contenders, instance_names
from .measure import Figures, Measurement, measure
from .results import Results, Row
from .state import add_orphans, copy_databases


@dataclass(frozen=True)
class Sizes:
    few: int = 10
    fleet: int = 100
    orphans: int = 1000
    crowd: int = 10_000
    imported: int = 1000
    projects: int = 200


TINY = Sizes(few=3, fleet=2, orphans=6, crowd=40, imported=20, projects=20)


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
            yield from (who for who in contenders if who not in {PEER, TOFU} or round_number < self.peer_rounds)

    def run(self, command: Command, status: int = 0, env: Mapping[str, str] | None = None) -> Measurement:
        env, directory = {**self.contenders.env, **(env or {})}, self.contenders.directory
        return measure(self.lab, command, env, directory, distant=self.distant, status=status)

    def record(self, kind: str, size: int, who: str, run: Measurement, extra: Figures | None = None) -> None:
        row = Row(kind, size, self.distant)
        self.results.add(row, who, run.figures | (extra or {}))
        print(f"{row.title}: {who} {run.figures['wall']:.1f} s", file=sys.stderr)

    def reset(self, orphans: int = 0) -> None:
        copy_databases(self.lab.seeded, self.lab.data)
        if orphans:
            add_orphans(self.lab, self.api, orphans)

    def expect_instances(self, count: int, api: Api | None = None) -> None:
        names, api = instance_names(count), api or self.api
        servers = api.list("server", status="ACTIVE")
        ports = [port for port in api.list("port") if port["name"].startswith("vm-")]
        groups = [group for group in api.list("security_group") if group["name"] != "default"]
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
