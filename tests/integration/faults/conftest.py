# ruff: noqa: E402
import pytest

pytest.register_assert_rewrite(*(f"tests.integration.faults.{name}" for name in ("leaks", "trial", "world")))

from tests.integration.faults.leaks import Secrets
from tests.integration.faults.scenarios import INSTANCE
from tests.integration.faults.trial import Trial
from tests.integration.faults.world import World
from tests.support.modules import ModuleRunner
from tests.support.pool import lease


@pytest.fixture(scope="session")
def world_project(lab):
    with lease(lab, "faults") as project:
        yield project


@pytest.fixture(scope="session")
def spare_worlds():
    """Building a world costs as much as a case, so one that a test left as it began serves the next."""
    return []


@pytest.fixture
def trial(world_project, spare_worlds, fork_server, proxy, tmp_path):
    world = spare_worlds.pop() if spare_worlds else World(world_project.fresh())
    with ModuleRunner(fork_server, world.cloud, proxy, tmp_path) as run_module:
        trial = Trial(world, run_module)
        yield trial
    if trial.as_it_began:
        spare_worlds.append(world)


@pytest.fixture
def run(run_module, proxy):
    """Like run_module, at -vvvv, and no secret may show."""

    def run(arguments, module=INSTANCE, **options):
        secrets = Secrets(proxy)
        result = run_module(module, arguments, verbosity=4, diff=True, **options)
        secrets.assert_not_in(result.output + result.log)
        return result

    return run
