import pytest

from tests.integration.hosts.site import Site


@pytest.fixture
def site(run_playbook, tmp_path):
    return Site(run_playbook, tmp_path)
