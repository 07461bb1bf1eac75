"""Every test of tests/integration: run on the simulation, or skipped with the reason why it cannot be."""

import pytest

from tests.integration.faults import test_balancing as balancing
from tests.integration.faults import test_every_write as every_write
from tests.integration.faults import test_notices as notices
from tests.integration.faults.extent import sample
from tests.integration.mistakes import test_hand_edits as hand_edits
from tests.integration.mistakes import test_second_runs as second_runs
from tests.simulation import borrowing, conftest, lab_only

FILES = borrowing.files()
# The lab only samples these tables.
TABLES = {
    # test_cases.py has the same faults at the same writes, so this one runs whole only with FAULTS=all.
    every_write.test_write: sample(every_write.CASES, 20),
    balancing.test_write: balancing.CASES,
    notices.test_write: notices.CASES,
    hand_edits.test_hand_edit: hand_edits.CASES,
    second_runs.test_second_run: second_runs.CASES,
}
SKIPPING = {name: borrowing.skipping(name, reason) for name, reason in lab_only.FIXTURES.items()}


def name_of(path):
    return str(path.relative_to(borrowing.INTEGRATION))


def fixtures_for(path, module):
    """The lab's, but for those that the simulation has its own of. One that nobody has is pytest's error."""
    found = {}
    for source in borrowing.conftests(path):
        found |= borrowing.fixtures_in(source)
    simulated = borrowing.fixtures_in(conftest)
    shared = {name: SKIPPING.get(name, fixture) for name, fixture in found.items() if name not in simulated}
    return shared | borrowing.fixtures_in(module)


def adapted(test, reason):
    marks = list(getattr(test, "pytestmark", ()))
    if test in TABLES:
        [names] = (mark.args[0] for mark in marks if mark.name == "parametrize")
        marks = [mark for mark in marks if mark.name != "parametrize"]
        marks.append(pytest.mark.parametrize(names, TABLES[test]).mark)
    if reason:
        marks.append(pytest.mark.lab_only(reason).mark)
    return borrowing.marked(test, marks) if reason or test in TABLES else test


def borrow(name, path):
    module, file = borrowing.imported(path), name_of(path)
    tests = {
        key: adapted(test, lab_only.TESTS.get(f"{file}::{key}") or lab_only.TESTS.get(file))
        for key, test in borrowing.tests_in(module).items()
    }
    return borrowing.as_class(name, module, fixtures_for(path, module) | tests)


globals().update({f"Test_{name}": borrow(name, path) for name, path in FILES.items()})


def test_no_reason_is_kept_for_what_is_gone():
    tests = {
        f"{name_of(path)}::{key}" for path in FILES.values() for key in borrowing.tests_in(borrowing.imported(path))
    }
    assert lab_only.TESTS.keys() - tests - set(map(name_of, FILES.values())) == set()
    sources = {source for path in FILES.values() for source in borrowing.conftests(path)}
    assert lab_only.FIXTURES.keys() - {name for source in sources for name in borrowing.fixtures_in(source)} == set()
