"""Every kind, in the order of deletion. What is not here is neither seen nor deleted."""

from __future__ import annotations

from typing import Any

from .._engine.kind import register
from .._model.resource import Resource
from .._planning.shared_kind import SharedKind
from .floating_ip.kind import FloatingIps
from .key_pair.kind import KeyPairs
from .network.kind import Networks, Subnets
from .port.kind import Ports
from .router.kind import Interfaces, Routers
from .router.routes import StaticRoutes
from .security_group.kind import SecurityGroups
from .server.kind import Servers
from .server_group.kind import ServerGroups
from .trunk.kind import Trunks
from .volume.kind import Volumes

KINDS = register(
    Servers(),
    FloatingIps(),
    Trunks(),
    StaticRoutes(),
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
    """Of the shared kinds, which are listed only for a task that asks for them."""
    return [record for record, kind in KINDS.items() if isinstance(kind, SharedKind)]


def shared_kinds() -> list[SharedKind[Any]]:
    """In the order of their making, which is the reverse of their deletion."""
    return [kind for kind in reversed([*KINDS.values()]) if isinstance(kind, SharedKind)]
