"""Fixtures for tests on the lab. See docs/lab.md."""

import warnings

import pytest

from tests.compatibility import releases
from tests.integration.shop import Shop
from tests.lab.inside.names import SOFT_DELETE_PREFIX
from tests.lab.install import fingerprint
from tests.support.modules import ForkServer, ModuleRunner
from tests.support.playbooks import PlaybookRunner
from tests.support.pool import lease, running_lab
from tests.support.proxy import Proxy
from tests.support.tls import TlsFront


@pytest.fixture(scope="session")
def lab():
    lab = running_lab()
    if lab.fingerprint != fingerprint():
        warnings.warn("the lab is older than its sources: python -m tests.lab up builds it anew", stacklevel=1)
    return lab


@pytest.fixture(scope="session")
def project(lab):
    with lease(lab) as project:
        yield project


@pytest.fixture(scope="session")
def other_project(lab):
    with lease(lab, "other") as project:
        yield project


@pytest.fixture(scope="session")
def soft_delete_project(lab):
    with lease(lab, SOFT_DELETE_PREFIX) as project:
        yield project


@pytest.fixture(scope="session")
def fork_server(tmp_path_factory):
    with ForkServer(tmp_path_factory.mktemp("fork-server")) as server:
        yield server


@pytest.fixture
def cloud(project):
    return project.fresh()


@pytest.fixture
def empty_cloud(cloud, project):
    return project.empty()


@pytest.fixture
def other_cloud(other_project):
    return other_project.fresh()


@pytest.fixture
def soft_delete_cloud(soft_delete_project):
    return soft_delete_project.fresh()


@pytest.fixture
def proxy(lab):
    with Proxy(lab) as proxy:
        yield proxy


@pytest.fixture
def tls(proxy, tmp_path):
    return TlsFront(proxy, tmp_path)


@pytest.fixture
def run_module(fork_server, cloud, proxy, tmp_path_factory):
    with ModuleRunner(fork_server, cloud, proxy, tmp_path_factory.mktemp("modules")) as runner:
        yield runner


@pytest.fixture
def run_playbook(cloud, proxy, tmp_path_factory):
    with PlaybookRunner(cloud, proxy, tmp_path_factory.mktemp("playbooks")) as runner:
        yield runner


@pytest.fixture
def shop(cloud, run_module):
    return Shop(run_module)


@pytest.fixture(scope="session")
def released_collections(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    releases.unpack(releases.FIRST, directory)
    return directory


@pytest.fixture
def released_shop(fork_server, cloud, proxy, tmp_path_factory, released_collections):
    """Like `shop`, with the code of release 1.0.0."""
    with ModuleRunner(fork_server, cloud, proxy, tmp_path_factory.mktemp("modules"), released_collections) as runner:
        yield Shop(runner)
