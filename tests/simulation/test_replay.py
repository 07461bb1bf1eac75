"""A seed decides everything."""

import os
import subprocess
import sys

from tests.simulation.harness.simulation import Simulation
from tests.simulation.referee.task import INSTANCE
from tests.simulation.suites.scenarios import WHOLE
from tests.support.runs import ROOT


def test_a_case_sends_the_same_requests_at_the_same_times_in_another_process():
    command = [sys.executable, "-m", "tests.simulation", "interleavings/3/0"]
    env = os.environ | {"PYTHONHASHSEED": "0", "SIM_READS": "1"}
    first, second = (subprocess.run(command, cwd=ROOT, env=env, capture_output=True, check=False) for _ in range(2))
    assert b"run 3   GET" in first.stdout, first.stderr
    assert first.stdout == second.stdout


def test_seeds_decide_which_of_two_runs_gets_to_boot():
    def winner(seed):
        with Simulation(seed) as simulation:
            results = simulation.run_module.together(INSTANCE, WHOLE, WHOLE)
            return [len(result.ok().sent("POST /servers")) for result in results], simulation.trace(reads=True)

    outcomes = [winner(seed) for seed in range(8)]
    assert {tuple(boots) for boots, _ in outcomes} == {(0, 1), (1, 0)}
    assert winner(0) == outcomes[0]
