import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "tests.integration.shop")

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
