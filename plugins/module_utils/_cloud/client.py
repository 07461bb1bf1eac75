"""One project of one cloud."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from .._base.errors import CloudError
from .._base.parallel import each
from .._base.polling import SharedPoll
from .._model.marks import Mark
from .._model.records import METADATA_QUOTA, Quota
from .._model.spec import Connection
from .boots import Boots, look_at_boots
from .cinder import Cinder
from .glance import Glance
from .login import Login
from .neutron import QUOTA_NAMES, Neutron
from .nova import Nova
from .transport import Transport

# Nova shows no use of these, which hold for each server and each user.
_NOT_OF_THE_PROJECT = (METADATA_QUOTA, "key_pairs")


class Cloud:
    def __init__(self, connection: Connection, *, read_only: bool) -> None:
        self.transport = Transport(Login(connection), connection.concurrency, read_only=read_only)
        self.project_id = self.transport.login.project_id
        self.concurrency = connection.concurrency
        self.neutron = Neutron(self.transport)
        self.nova = Nova(self.transport)
        self.cinder = Cinder(self.transport)
        self.glance = Glance(self.transport)
        self._boot_polls: dict[str, SharedPoll[Boots]] = {}

    def poll_boots(self, mark: Mark) -> SharedPoll[Boots]:
        poll = SharedPoll(partial(look_at_boots, self.nova, self.neutron, mark))
        return self._boot_polls.setdefault(mark.deployment, poll)

    def quotas(self, names: Collection[str] | None = None) -> dict[str, Quota]:
        """Use and limit of at least the named quotas, or of all. Those that the cloud hides are left out."""
        services: dict[Nova | Neutron | Cinder, set[str]] = {
            self.nova: {"instances", "cores", "ram", "server_groups", *_NOT_OF_THE_PROJECT},
            self.neutron: set(QUOTA_NAMES.values()),
            self.cinder: {"volumes", "gigabytes"},
        }
        asked = [service for service, own in services.items() if names is None or own.intersection(names)]
        found = {name: quota for quotas in each(_visible_quotas, asked) for name, quota in quotas.items()}
        return {name: quota for name, quota in found.items() if names or name not in _NOT_OF_THE_PROJECT}


def _visible_quotas(service: Nova | Neutron | Cinder) -> dict[str, Quota]:
    try:
        return service.quotas()
    except CloudError as error:
        if error.status not in {403, 404}:
            raise
        return {}
