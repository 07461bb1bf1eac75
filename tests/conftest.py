import pytest
from hypothesis import settings

from tests.lab.layout import Lab

pytest.register_assert_rewrite("tests.support", "tests.integration.shop")

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_collection_modifyitems(config, items):
    lab = Lab.find()
    profile = "production" if lab and lab.is_production else "plain"
    unfit = {item for item in items for mark in item.iter_markers("profile") if mark.args[0] != profile}
    config.hook.pytest_deselected(items=list(unfit))
    items[:] = [item for item in items if item not in unfit]
