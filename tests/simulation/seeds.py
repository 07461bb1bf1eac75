"""Which seeds run, and how to run one again."""

import os
import shlex

from tests.simulation.harness.simulation import Simulation

# Every case's seed is made of this and the case's own name.
BASE = os.environ.get("SIM_SEED", "0")
# Multiplies the number of interleavings and of histories.
SCALE = float(os.environ.get("SIM_SCALE", "1"))


def scaled(number: int) -> int:
    return max(1, round(number * SCALE))


def replay_command(test: str) -> str:
    # The order in which a set of strings is walked decides which request is sent first.
    variables = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0"), "SIM_SEED": BASE}
    variables |= {name: os.environ[name] for name in ("SIM_SCALE", "TESTED_COLLECTIONS") if name in os.environ}
    return " ".join(
        [*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), "pytest", shlex.quote(test)]
    )


def trace(simulation: Simulation) -> str:
    return simulation.trace(reads="SIM_READS" in os.environ)
