from functools import cache

import pytest
from hypothesis import settings

from tests.compatibility import releases
from tests.lab.layout import Lab

pytest.register_assert_rewrite("tests.support", "tests.integration")

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def collections_of(tmp_path_factory):
    """`collections_of(commit)` is a collections path that holds that release."""

    @cache
    def unpacked(commit):
        directory = tmp_path_factory.mktemp(commit)
        releases.unpack(commit, directory)
        return directory

    return unpacked


def pytest_collection_modifyitems(items):
    lab = Lab.find()
    for item in items:
        # The simulation imitates the plain profile.
        profile = "production" if lab and lab.is_production and "simulation" not in item.fixturenames else "plain"
        for mark in item.iter_markers("profile"):
            if mark.args[0] != profile:
                item.add_marker(pytest.mark.skip(f"needs the lab's {mark.args[0]} profile"))
