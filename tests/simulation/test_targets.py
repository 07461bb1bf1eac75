"""Each test of tests/integration runs on the lab under a make target. Make and pytest are asked, and run nothing."""

import json
import os
import shlex
import subprocess
import sys
from functools import cache

from tests.support.runs import ROOT

TARGETS = ("integration", "test-thorough", "test-production")
# The profile takes the place of the command that would start a lab, since even a dry run carries out a call of make.
DRY_RUN = ("make", "--dry-run", "--no-print-directory", "READY=", "ON_LAB=LAB_PROFILE=$(LAB_PROFILE)")
NEEDS = "needs: "
_needs = {}


def pytest_itemcollected(item):
    """This file is also a plugin of the pytest that it asks. No profile has a test that is always skipped."""
    profiles = [mark.args[0] for mark in item.iter_markers("profile")]
    _needs[item.nodeid] = ["nothing"] if item.get_closest_marker("skip") else profiles


def pytest_collection_finish(session):
    print(f"\n{NEEDS}{json.dumps({item.nodeid: _needs[item.nodeid] for item in session.items})}")


def output(*command):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "LAB_PROFILE", "FAULTS"))}
    return subprocess.run(command, cwd=ROOT, env=own, capture_output=True, text=True, check=True).stdout.splitlines()


@cache
def collected(*arguments):
    """The profiles that each test needs."""
    lines = output(sys.executable, "-m", "pytest", "-p", "tests.simulation.test_targets", "--co", "-qq", *arguments)
    [found] = (json.loads(line.removeprefix(NEEDS)) for line in lines if line.startswith(NEEDS))
    return found


def run_by(target):
    for variable, _pytest, *arguments in map(shlex.split, output(*DRY_RUN, target)):
        if "tests/integration" in arguments:
            profile = variable.removeprefix("LAB_PROFILE=") or "plain"
            yield from (test for test, needs in collected(*arguments).items() if set(needs) <= {profile})


def test_each_integration_test_runs_under_some_target():
    everything = collected("tests/integration").keys()
    assert everything
    assert everything - {test for target in TARGETS for test in run_by(target)} == set()
