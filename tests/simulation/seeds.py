"""Which seeds run, and how to run one again."""

import os
import shlex

from tests.simulation.harness.simulation import Simulation

# Every case's seed is made of this and the case's own name.
BASE = os.environ.get("SIM_SEED", "0")
# Multiplies the number of interleavings, histories and failing reads.
SCALE = float(os.environ.get("SIM_SCALE", "1"))
# They decide which cases there are, or which code runs.
INHERITED = ("SIM_SCALE", "FAULTS", "FAULTS_SEED", "TESTED_COLLECTIONS")


def scaled(number: int) -> int:
    return max(1, round(number * SCALE))


def replay(*command: str) -> str:
    # The order in which a set of strings is walked decides which request is sent first.
    variables = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"), "SIM_SEED": BASE}
    variables |= {name: os.environ[name] for name in INHERITED if name in os.environ}
    return shlex.join([*(f"{name}={value}" for name, value in variables.items()), *command])


def replay_case(name: str) -> str:
    return replay("python", "-m", "tests.simulation", name)


def trace(simulation: Simulation) -> str:
    return simulation.trace(reads="SIM_READS" in os.environ)
