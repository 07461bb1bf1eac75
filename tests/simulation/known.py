"""Bugs of the collection that the simulation has found, and that are not fixed yet.

pytest's summary names each one that was met. With SIM_KNOWN=fail, they fail like any other.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

IS_TOLERANT = os.environ.get("SIM_KNOWN") != "fail"

# By a glob of the name of a lab's test, which is expected to fail.
FAILING_TESTS: dict[str, str] = {}
# By a regular expression for what the referee says. The case ends there.
VIOLATIONS = {
    r"deleted server theirs|server theirs .* is still there": "a copy of a failed server is ours once that has gone",
    r"deleted \w+ theirs .* only has a copy": "a copy of a mark is not doubted while a run is named in the manifest",
}
# By a glob of the case's name, where the referee's words would also fit another bug.
CASES: dict[str, str] = {}


def bug_behind(violations: Sequence[str], case: str = "") -> str | None:
    """The first violation ends a case, and any others follow from it."""
    if not (violations and IS_TOLERANT):
        return None
    by_words = (bug for pattern, bug in VIOLATIONS.items() if re.search(pattern, violations[0]))
    return next(by_words, None) or next((bug for pattern, bug in CASES.items() if fnmatchcase(case, pattern)), None)
