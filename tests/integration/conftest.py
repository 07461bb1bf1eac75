"""Fixtures for tests on the lab. See docs/development/lab.md."""

import warnings
from contextlib import ExitStack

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


@pytest.fixture
def modules_of(fork_server, cloud, proxy, tmp_path_factory, collections_of):
    """`modules_of(commit)` is like `run_module`, with the code of that release."""
    with ExitStack() as stack:
        yield lambda commit: stack.enter_context(
            ModuleRunner(fork_server, cloud, proxy, tmp_path_factory.mktemp("modules"), collections_of(commit))
        )


@pytest.fixture
def playbooks_of(cloud, proxy, tmp_path_factory, collections_of):
    """`playbooks_of(commit)` is like `run_playbook`, with the code of that release."""
    with ExitStack() as stack:
        yield lambda commit: stack.enter_context(
            PlaybookRunner(cloud, proxy, tmp_path_factory.mktemp("playbooks"), collections_of(commit))
        )


@pytest.fixture
def released_shop(modules_of):
    """Like `shop`, with the code of release 1.0.0."""
    return Shop(modules_of(releases.FIRST))
