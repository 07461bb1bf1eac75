"""The fixtures of tests/integration, on the simulation. A failure shows its requests and how to replay it."""

import gc
import os
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.integration.cleanup.tenants import Tenants
from tests.integration.faults.leaks import Secrets
from tests.integration.faults.scenarios import INSTANCE
from tests.integration.faults.trial import Trial
from tests.integration.faults.world import World
from tests.integration.shop import Shop
from tests.lab.inside.names import SOFT_DELETE_PREFIX
from tests.simulation import seeds
from tests.simulation.engine.standins import TIME
from tests.simulation.engine.threads import Event
from tests.simulation.harness.simulation import Simulation
from tests.simulation.tally import Tally


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if mark := item.get_closest_marker("lab_only"):
        [reason] = mark.args
        pytest.skip(f"lab only: {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        if simulation := getattr(item, "funcargs", {}).get("simulation"):
            report.sections.append(("requests", seeds.trace(simulation)))
        unsure = "" if "PYTHONHASHSEED" in os.environ else "\nPYTHONHASHSEED was not set, so the replay may differ."
        report.sections.append((f"replay, with seed {seeds.BASE}", seeds.replay("pytest", item.nodeid) + unsure))
    return report


@pytest.fixture(scope="package", autouse=True)
def rare_collections():
    """Searching pytest's and Ansible's objects for cycles would take a good part of the time."""
    usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(200_000)
    yield
    gc.set_threshold(*usual)
    gc.unfreeze()


def pytest_terminal_summary(terminalreporter):
    reports = (report for some in terminalreporter.stats.values() for report in some)
    last = (report for report in reports if getattr(report, "when", None) == "teardown")
    total = sum((Counter(dict(report.user_properties).get("simulated", {})) for report in last), Counter())
    if total:
        terminalreporter.section(f"simulated, with seed {seeds.BASE}")
        for what, number in sorted(total.items()):
            terminalreporter.line(f"{number:9,} {what}")


@pytest.fixture
def tally(request):
    tally = Tally()
    yield tally
    request.node.user_properties.append(("simulated", dict(tally.counts)))


@pytest.fixture
def simulation(request, tally, monkeypatch):
    # A test that really slept or waited would hold up the one thread that everything runs on.
    for name, stand_in in {"time": TIME, "threading": SimpleNamespace(Event=Event)}.items():
        if name in request.function.__globals__:
            monkeypatch.setitem(request.function.__globals__, name, stand_in)
    with Simulation(f"{seeds.BASE} {request.node.name}") as simulation:
        yield simulation
    tally.add(request.module.__name__.rpartition(".test_")[2].replace("_", " "), simulation)


@pytest.fixture
def cloud(simulation):
    return simulation.cloud


@pytest.fixture
def other_cloud(simulation):
    return simulation.add_project("other")


@pytest.fixture
def soft_delete_cloud(simulation):
    return simulation.add_project(SOFT_DELETE_PREFIX)


class SimulatedTenants(Tenants):
    def __init__(self, simulation):
        self.admin, self._simulation = simulation.cloud.admin, simulation

    def new(self, name):
        member = self._simulation.add_project(name, is_empty=True)
        member.create_network("app", {"app": "10.60.0.0/24"})
        return member


@pytest.fixture
def tenants(simulation):
    return SimulatedTenants(simulation)


@pytest.fixture
def proxy(simulation):
    return simulation.proxy


@pytest.fixture
def run_module(simulation):
    return simulation.run_module


@pytest.fixture
def shop(run_module):
    return Shop(run_module)


@pytest.fixture
def modules_of(simulation, collections_of):
    return lambda commit: simulation.runner(collections_of(commit))


@pytest.fixture
def trial(cloud, run_module):
    return Trial(World(cloud), run_module)


@pytest.fixture
def run(run_module, proxy):
    def run(arguments, module=INSTANCE, **options):
        secrets = Secrets(proxy)
        result = run_module(module, arguments, diff=True, **options)
        secrets.assert_not_in(result.output)
        return result

    return run
