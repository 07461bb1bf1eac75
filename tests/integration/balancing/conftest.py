import pytest

from .helpers import Watcher


@pytest.fixture
def zone(cloud):
    """Its name, as a user writes it."""
    return cloud.create_zone()["name"].removesuffix(".")


@pytest.fixture
def watcher(cloud, proxy):
    watcher = Watcher(cloud, proxy)
    watcher.watch()
    yield watcher
    assert watcher.broken == []
