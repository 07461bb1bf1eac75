"""Bugs of the collection that the simulation has found, and that are not fixed yet.

pytest's summary names each one that was met. With SIM_KNOWN=fail, they fail like any other.
"""

import os
import re
from collections.abc import Iterable

IS_TOLERANT = os.environ.get("SIM_KNOWN") != "fail"

# By a glob of the name of a lab's test, which is expected to fail.
FAILING_TESTS: dict[str, str] = {}
# By a regular expression for what the referee says. The case ends there.
VIOLATIONS: dict[str, str] = {}


def bug_behind(violation: str) -> str | None:
    return next((bug for pattern, bug in VIOLATIONS.items() if IS_TOLERANT and re.search(pattern, violation)), None)


def unknown(violations: Iterable[str]) -> list[str]:
    return [violation for violation in violations if not bug_behind(violation)]
