"""Every kind, in the order of deletion. What is not here is neither seen nor deleted."""

from __future__ import annotations

from .._engine.kind import register
from .._model.resource import Resource
from .floating_ip.kind import FloatingIps
from .key_pair.kind import KeyPairs
from .network.kind import Networks, Subnets
from .port.kind import Ports
from .router.kind import Interfaces, Routers
from .security_group.kind import SecurityGroups
from .server.kind import Servers
from .server_group.kind import ServerGroups
from .trunk.kind import Trunks
from .volume.kind import Volumes

KINDS = register(
    Servers(),
    FloatingIps(),
    Trunks(),
    Ports(),
    Volumes(),
    Interfaces(),
    Routers(),
    Subnets(),
    Networks(),
    SecurityGroups(),
    ServerGroups(),
    KeyPairs(),
)


def optional_records() -> list[type[Resource]]:
    """Of the kinds that are listed only for a task that asks for them."""
    return [record for record, kind in KINDS.items() if kind.optional]
