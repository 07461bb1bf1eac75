"""Each test here runs twice: on the simulation and on the lab. Where they differ, the lab is right."""

from contextlib import ExitStack

import pytest

from tests.lab.inside.names import SOFT_DELETE_PREFIX
from tests.simulation.harness.simulation import Simulation
from tests.support.pool import lease, running_lab


@pytest.fixture(scope="module", params=["simulation", "lab"])
def new_project(request):
    """The tests of a file share their projects, since wiping one takes longer than most tests."""
    with ExitStack() as stack:
        if request.param == "simulation":
            yield stack.enter_context(Simulation(request.module.__name__, project="first")).add_project
        else:
            yield lambda prefix: stack.enter_context(lease(running_lab(), prefix)).fresh()


@pytest.fixture(scope="module")
def cloud(new_project):
    return new_project("test")


@pytest.fixture(scope="module")
def other_cloud(new_project):
    return new_project("other")


@pytest.fixture(scope="module")
def soft_delete_cloud(new_project):
    return new_project(SOFT_DELETE_PREFIX)
