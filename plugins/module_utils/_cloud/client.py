"""One project of one cloud."""

from __future__ import annotations

from collections.abc import Callable, Collection
from copy import copy
from functools import partial

from .._base.errors import tolerating
from .._base.parallel import ReadAhead, each
from .._kinds.server.record import MEMBER_QUOTA, METADATA_QUOTA
from .._model.connection import Connection, Project
from .._model.resource import Quota
from .cinder import Cinder
from .designate import Designate
from .glance import Glance
from .heat import Heat
from .login import Login
from .neutron import QUOTA_NAMES, Neutron
from .nova import Nova
from .octavia import Octavia
from .transport import Transport

# Nova shows no use of these, which hold for each server, server group and user.
_NOT_OF_THE_PROJECT = (METADATA_QUOTA, MEMBER_QUOTA, "key_pairs")


class Cloud:
    def __init__(self, connection: Connection, *, read_only: bool) -> None:
        self.concurrency = connection.concurrency
        self._connect(Transport(Login(connection), connection.concurrency, read_only=read_only))

    def _connect(self, transport: Transport, other: Project | None = None) -> Cloud:
        self.transport = transport
        self.ahead = ReadAhead()
        self.neutron = Neutron(transport, other)
        self.nova = Nova(transport, other)
        self.cinder = Cinder(transport, other)
        self.glance = Glance(transport)
        self.heat = Heat(transport, other)
        self.octavia = Octavia(transport, other)
        self.designate = Designate(transport, other)
        self.project_id = self.neutron.project_id
        return self

    def looking_at(self, project: Project) -> Cloud:
        """Another project, for a token that sees them all. What is made there has to name the project."""
        return self if project.id == self.project_id else copy(self)._connect(self.transport, project)

    def logged_in_to(self, project: Project) -> Cloud:
        """Another project in which the user has a role."""
        if project.id == self.project_id:
            return self
        transport = copy(self.transport)  # shares the limit on requests in flight
        transport.login = transport.login.rescoped(project.id)
        return copy(self)._connect(transport)

    def quotas(self, names: Collection[str] | None = None) -> dict[str, Quota]:
        """Use and limit of at least the named quotas. Those that the cloud hides are left out.

        Without names, all of the services that count the use themselves.
        """
        counting: dict[Callable[[], dict[str, Quota]], set[str]] = {
            self.nova.quotas: {"instances", "cores", "ram", "server_groups", *_NOT_OF_THE_PROJECT},
            self.neutron.quotas: set(QUOTA_NAMES.values()),
            self.cinder.quotas: {"volumes", "gigabytes"},
        }
        asked = [read for read, own in counting.items() if names is None or own.intersection(names)]
        asked += [partial(service.quotas, names) for service in (self.octavia, self.designate) if names]
        found = {name: quota for quotas in each(_visible_quotas, asked) for name, quota in quotas.items()}
        return {name: quota for name, quota in found.items() if names or name not in _NOT_OF_THE_PROJECT}


def _visible_quotas(read: Callable[[], dict[str, Quota]]) -> dict[str, Quota]:
    with tolerating(403, 404):
        return read()
    return {}
