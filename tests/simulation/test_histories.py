"""A state machine over declarations, hand edits, faults and approvals. The referee judges every run in it."""

import json
from contextlib import ExitStack, suppress

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from tests.simulation import seeds
from tests.simulation.referee.referee import Broken
from tests.simulation.suites import history
from tests.simulation.suites.edits import EDITS
from tests.simulation.suites.faults import FAULTS
from tests.simulation.suites.scenarios import opening

HISTORIES = 50
STEPS = 10


def some_of(*items):
    return st.lists(st.sampled_from(items), unique_by=repr, max_size=2)


RULES = some_of(22, 80, 443).map(lambda ports: opening(*ports))
TRUNKS = some_of(5, 6).map(lambda vlans: {"subports": [{"network": "db", "segmentation_id": vlan} for vlan in vlans]})
PORT_OPTIONS = {
    "tags": some_of("x", "y"),
    "allowed_address_pairs": some_of("192.0.2.1", "192.0.2.2"),
    "trunk": TRUNKS,
}
PORTS = st.one_of(
    st.fixed_dictionaries({"network": st.just("app")}, optional={"floating_ip": st.just("public"), **PORT_OPTIONS}),
    st.fixed_dictionaries({"network": st.just("db")}, optional=PORT_OPTIONS),
)
VOLUMES = st.fixed_dictionaries(
    {"name": st.sampled_from(["data", "logs"]), "size": st.just(1)}, optional={"keep": st.booleans()}
)
INSTANCE_OPTIONS = {
    "security_group_rules": RULES,
    "volumes": st.lists(VOLUMES, unique_by=lambda volume: volume["name"], max_size=2),
    "metadata": st.dictionaries(st.sampled_from("kl"), st.sampled_from("12")),
    "tags": some_of("s", "t"),
    "protect": st.sampled_from([False, False, True]),
    "flavor": st.sampled_from(["small", "small", "small", "spawn-fails", "unschedulable"]),
    "expires_in": st.just("never"),
}


@st.composite
def instances(draw, name, borrowable, groups):
    ports = draw(st.lists(PORTS, min_size=1, max_size=2))
    if name == "a" and draw(st.sampled_from([False, False, True])):
        borrowed = {"existing": draw(st.sampled_from(borrowable))}
        ports = draw(st.sampled_from([[*ports, borrowed], [borrowed]]))
    if (primary := draw(st.sampled_from(range(len(ports))))) > 0:
        ports[primary] = ports[primary] | {"primary": True}
    options = INSTANCE_OPTIONS | ({"security_groups": some_of(*groups)} if groups else {})
    return {"name": name, "ports": ports, **draw(st.fixed_dictionaries({}, optional=options))}


@st.composite
def declarations(draw):
    groups = draw(some_of("web", "db"))
    vip = draw(st.sampled_from([None, {}, {"floating_ip": "public"}]))
    names = draw(st.sampled_from(["a", "a", "b", "ab"]))
    borrowable = ["lent"] if vip is None else ["lent", "vip"]
    return {
        "instances": [draw(instances(name, borrowable, groups)) for name in names],
        "managed_security_groups": [{"name": name, "rules": draw(RULES)} for name in groups],
        "managed_ports": [] if vip is None else [{"name": "vip", "network": "app", **vip}],
        "prune": draw(st.sampled_from([False, False, True])),
    }


MISHAPS = st.none() | st.tuples(st.sampled_from(list(FAULTS)), st.sampled_from(range(1, 13)))
SELECTIONS = st.sampled_from([{"name": "a"}, {"name": "b"}, {"prune": True}, {"name": "a", "unprotect": ["a"]}])


class Deployment(RuleBasedStateMachine):
    tally = None

    def __init__(self):
        super().__init__()
        self.steps, self.declared, self.exits = [], None, ExitStack()
        self.referee = self.exits.enter_context(history.case("history", []).stage())
        self.history = history.History(self.referee)

    def take(self, *step):
        if self.referee.violations:
            return  # already reported
        self.steps.append(json.loads(json.dumps(step)))
        replay = f"replay: {seeds.replay_case(json.dumps(self.steps))}"
        try:
            with suppress(Broken):
                self.history.take(self.steps[-1])
        except Exception as error:
            error.add_note(replay)
            raise
        assert not self.referee.violations, replay

    @initialize(declaration=declarations(), mishap=MISHAPS)
    def begin(self, declaration, mishap):
        self.provision(declaration, mishap)

    @rule(declaration=declarations(), mishap=MISHAPS)
    def provision(self, declaration, mishap):
        self.declared = declaration
        self.take("provision", declaration, mishap)

    @rule(mishap=MISHAPS)
    def provision_again(self, mishap):
        self.take("provision", self.declared, mishap)

    @rule(selection=SELECTIONS, mishap=MISHAPS)
    def tear_down(self, selection, mishap):
        self.take("teardown", selection, mishap)

    @rule(mishap=MISHAPS, seconds=st.sampled_from([0, 3600]))
    def clean_up(self, mishap, seconds):
        self.take("wait", seconds)
        self.take("cleanup", mishap)

    @rule(options=declarations() | SELECTIONS.map(lambda selection: selection | {"state": "absent"}))
    def approve(self, options):
        self.take("approve", options)

    @rule()
    def approve_the_declared(self):
        self.take("approve", self.declared)

    @precondition(lambda self: self.history.approved)
    @rule()
    def apply_the_approved(self):
        self.take("apply")

    def possible_edits(self):
        return [name for name, edit in EDITS.items() if edit.targets(self.referee)]

    @precondition(possible_edits)
    @rule(data=st.data(), choice=st.sampled_from(range(4)))
    def edit_by_hand(self, data, choice):
        self.take("edit", data.draw(st.sampled_from(self.possible_edits())), choice)

    def teardown(self):
        with self.exits:
            self.take("end")
            self.tally.add("histories", self.referee.simulation)


def test_histories(tally):
    machine = seed(f"{seeds.BASE} histories")(type("Deployment", (Deployment,), {"tally": tally}))
    chosen = settings(
        max_examples=seeds.scaled(HISTORIES),
        stateful_step_count=STEPS,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)
