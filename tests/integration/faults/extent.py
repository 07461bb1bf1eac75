"""How much of the proof runs: a seeded sample, or with FAULTS=all, everything."""

import os
import random

EVERYTHING = os.environ.get("FAULTS") == "all"
ROUNDS = range(10 if EVERYTHING else 1)


def sample(cases, size):
    """Shuffled in the full run too, so that one which is cut short is a fair sample."""
    return random.Random(os.environ.get("FAULTS_SEED", "0")).sample(cases, len(cases) if EVERYTHING else size)
