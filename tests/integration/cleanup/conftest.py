import pytest

from .tenants import Tenants


@pytest.fixture
def tenants(cloud):
    made = Tenants(cloud)
    yield made
    made.purge()
