"""The runs that the tables of faults and of hand edits disturb: the lab's, and those that it has no time for."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.lab.api import Record
from tests.lab.inside.names import SOFT_DELETE_PREFIX
from tests.simulation.harness.hand import SimulatedCloud
from tests.simulation.referee.marks import KINDS, is_ours
from tests.simulation.referee.referee import Referee
from tests.simulation.referee.task import INSTANCE
from tests.support import faults
from tests.support.messages import Request

from .borrowed import lab_scenarios, lab_world
from .cases import Case, Play

BASE = {"deployment": "shop", "image": "lab-image", "flavor": "small", "ports": ["app"]}
EVERYTHING = {"deployment": "shop", "state": "absent", "prune": True}
ADDRESSED = [{"network": "app", "floating_ip": "public"}]
DATA = [{"name": "data", "size": 1}]
SPREAD = {"managed_server_groups": [{"name": "spread", "policy": "soft-anti-affinity"}], "server_group": "spread"}
VIP = {"name": "vip", "network": "app"}


def opening(*ports: int) -> list[Record]:
    return [{"protocol": "tcp", "port": port} for port in ports]


def sharing(*ports: int) -> Record:
    return {"managed_security_groups": [{"name": "web", "rules": opening(*ports)}], "security_groups": ["web"]}


@dataclass(frozen=True)
class Scenario:
    name: str
    arguments: Record = field(compare=False)
    standing: Record | None = field(default=None, compare=False)
    meddling: Callable[[SimulatedCloud], object] | None = None
    # A write that is refused, to start a rollback.
    trigger: str | None = None
    module: str = INSTANCE
    project: str = "test"
    # It fails by itself.
    fails: bool = False

    @property
    def renews(self) -> bool:
        """Each run with a lease writes."""
        return bool(self.arguments.get("expires_in", "never") != "never")

    def filled_in(self, arguments: Record, referee: Referee) -> Record:
        [lent] = referee.store.where("floating_ip", description="lent")
        return dict(json.loads(json.dumps(arguments).replace(lab_scenarios.LENT_ADDRESS, lent["floating_ip_address"])))

    def prepare(self, referee: Referee) -> None:
        store = referee.store
        lab_world.World(referee.cloud)
        if self.standing:
            referee.run(self.filled_in(self.standing, referee))
        if self.meddling:
            self.meddling(referee.cloud)
        # What a scenario plants with our mark stands for what a run has left.
        store.made_by_hand -= {record["id"] for _, record in store.all(*KINDS) if is_ours(record)}
        store.scheduler.suspend(3600)

    def arm(self, referee: Referee) -> Record:
        """Return the arguments of the run, which is to start next."""
        if self.trigger:
            referee.proxy.on(self.trigger, faults.refuse(403))
        return self.filled_in(self.arguments, referee)

    def case(self, suite: str, name: str, play: Play) -> Case:
        return Case(f"{suite}/{self.name}/{name}", self.prepare, play, self.name, self.project)

    def requests(self, collections: Path) -> list[Request]:
        """Those of a run that nothing disturbs."""
        clean = self.case("", "", lambda referee: referee.run(self.arm(referee), self.module))
        return clean.run(collections).simulation.proxy.requests


def title(position: int, request: Request) -> str:
    return f"{position}-{lab_scenarios.kind_of(request).replace(' /', '-').replace('/', '-')}"


def _from_the_lab(lab: Any) -> Scenario:
    meddling = lab_scenarios.leave_orphans if lab is lab_scenarios.SWEEP else lab.meddling
    return Scenario(lab.name, lab.arguments, lab.standing, meddling, lab.trigger, lab.module)


def _delete_web_1(cloud: SimulatedCloud) -> None:
    [server] = cloud.servers(name="web-1", tags=["portkeeper:shop"])
    cloud.delete("server", server["id"])


ONE = BASE | {"name": "web-1"}
WHOLE = ONE | {"ports": ADDRESSED, "volumes": DATA}
GUARDED = WHOLE | {"protect": True, "expires_in": "9d"}
EXPIRED = {"deployment": "shop", "state": "absent", "expired": True}
FOUNDED: Record = ONE | {
    "managed_networks": [{"name": "inner", "subnets": [{"name": "inner-v4", "cidr": "10.7.0.0/24"}]}],
    "managed_routers": [
        {
            "name": "edge",
            "external_network": "public",
            "subnets": ["inner-v4"],
            "routes": [{"destination": "10.8.0.0/16", "nexthop": "10.7.0.9"}],
        }
    ],
    "ports": [{"network": "shop-inner", "floating_ip": "public"}],
}
# One more subnet for our router, and one for a router that is not ours.
JOINED = {
    "managed_networks": [
        *FOUNDED["managed_networks"],
        {"name": "back", "subnets": [{"name": "back-v4", "cidr": "10.6.0.0/24"}]},
        {"name": "side", "subnets": [{"name": "side-v4", "cidr": "10.5.0.0/24", "router": "router"}]},
    ],
    "managed_routers": [FOUNDED["managed_routers"][0] | {"subnets": ["inner-v4", "back-v4"]}],
}
MORE = (
    Scenario(
        "prune",
        BASE | {"name": "new", "prune": True, "managed_security_groups": [], "managed_ports": []},
        WHOLE | sharing(22) | {"managed_ports": [VIP | ADDRESSED[0]]},
    ),
    Scenario(
        "teardown_of_all",
        EVERYTHING,
        BASE | {"instances": ["a", {"name": "b", "volumes": [DATA[0] | {"keep": True}]}], "managed_ports": [VIP]},
    ),
    Scenario(
        "expiry",
        EXPIRED,
        BASE | {"instances": [{"name": "a", "expires_in": "10m", "volumes": DATA}, {"name": "b", "expires_in": "9d"}]},
    ),
    Scenario("fleet", BASE | sharing(22) | {"instances": ["a", "b"]}),
    Scenario("fleet_as_one", BASE | sharing(22) | {"instances": ["a", "b"], "on_failure": "rollback_all"}),
    Scenario("spread", BASE | SPREAD | {"instances": ["a", "b", "c"], "ports": ADDRESSED}),
    Scenario("managed_port", ONE | {"ports": [{"existing": "vip"}], "managed_ports": [VIP | ADDRESSED[0]]}),
    Scenario(
        "change_managed_port",
        BASE | {"instances": [], "managed_ports": [VIP | {"security_groups": []}]},
        BASE | {"instances": [], "managed_ports": [VIP]},
    ),
    Scenario(
        "change_growing",
        ONE | sharing(22, 443) | {"security_group_rules": opening(80, 81), "ports": [*ADDRESSED, "db"]},
        ONE | sharing(22) | {"security_group_rules": opening(80)},
    ),
    Scenario(
        "change_shrinking",
        ONE | {"floating_ip": False},
        ONE | {"ports": [*ADDRESSED, "db"], "security_group_rules": opening(80)},
    ),
    Scenario("failed_boot", WHOLE | {"flavor": "spawn-fails"}, fails=True),
    Scenario("after_a_failed_boot", WHOLE, WHOLE | {"flavor": "unschedulable", "on_failure": "keep"}),
    Scenario("after_a_deletion", WHOLE, WHOLE, _delete_web_1),
    Scenario("guarding", GUARDED | {"managed_ports": [VIP | ADDRESSED[0]]}),
    Scenario("guarding_what_stands", GUARDED, WHOLE),
    Scenario("unguarding", WHOLE | {"protect": False, "expires_in": "never"}, GUARDED),
    Scenario("guarded_after_a_deletion", WHOLE, WHOLE | {"protect": True}, _delete_web_1),
    Scenario("expiry_after_a_deletion", EXPIRED, WHOLE | {"expires_in": "10m"}, _delete_web_1),
    Scenario("mistyped_after_a_deletion", WHOLE | {"image": "lab-imgae"}, WHOLE, _delete_web_1, fails=True),
    Scenario(
        "after_a_soft_deletion",
        BASE | {"instances": ["first", "web-1"], "concurrency": 1},
        ONE,
        _delete_web_1,
        project=SOFT_DELETE_PREFIX,
    ),
    Scenario("resize", WHOLE | {"flavor": "medium", "on_drift": "resize"}, WHOLE),
    Scenario("rebuild", WHOLE | {"user_data": "#!/bin/true", "on_drift": "rebuild"}, WHOLE),
    Scenario("replace", WHOLE | {"config_drive": True, "on_drift": "replace"}, WHOLE),
    Scenario("from_nothing", FOUNDED),
    Scenario("joining", FOUNDED | JOINED, FOUNDED),
    Scenario("back_to_nothing", EVERYTHING, FOUNDED),
    Scenario("soft_teardown", EVERYTHING, WHOLE, project=SOFT_DELETE_PREFIX),
)
SCENARIOS = {scenario.name: scenario for scenario in (*map(_from_the_lab, lab_scenarios.SCENARIOS), *MORE)}
