"""Runs the cases whose names match a glob, or one history that is given as JSON.

Of a single case it prints the requests: python -m tests.simulation 'faults/teardown/1-*/killed'
"""

import gc
import json
import sys
from fnmatch import fnmatchcase

from tests.simulation import seeds
from tests.simulation.suites import history
from tests.simulation.suites.cases import Case
from tests.simulation.suites.catalog import GROUPS
from tests.support.runs import COLLECTIONS


def choose(pattern: str) -> list[Case]:
    if pattern.startswith("[["):
        return [history.case("history", json.loads(pattern))]
    group_pattern = "/".join(pattern.split("/")[:2])
    groups = (cases for name, cases in GROUPS.items() if fnmatchcase(name, group_pattern))
    return [case for cases in groups for case in cases(COLLECTIONS) if fnmatchcase(case.name, pattern)]


def main(pattern: str) -> int:
    gc.set_threshold(200_000)
    chosen, broken = choose(pattern), 0
    for case in chosen:
        verdict = case.run()
        broken += bool(verdict.violations)
        if len(chosen) == 1:
            print(seeds.trace(verdict.simulation))
        for violation in verdict.violations:
            print(f"{case.name}: {violation}")
    print(f"{broken} of {len(chosen)} cases broke a promise, with seed {seeds.BASE}")
    return int(bool(broken) or not chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
