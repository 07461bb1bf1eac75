"""Every kind, in the order of deletion. What is not here is neither seen nor deleted."""

from __future__ import annotations

from typing import Any

from .._engine.kind import register
from .._model.resource import Resource
from .._planning.publishing_kind import PublishingKind
from .._planning.shared_kind import SharedKind
from .dns_record.kind import DnsRecords
from .floating_ip.kind import FloatingIps
from .key_pair.kind import KeyPairs
from .load_balancer.kind import LOAD_BALANCING
from .member.kind import Members
from .network.kind import Networks, Subnets
from .port.kind import Ports
from .router.kind import Interfaces, Routers
from .router.routes import StaticRoutes
from .security_group.kind import SecurityGroups
from .server.kind import Servers
from .server_group.kind import ServerGroups
from .trunk.kind import Trunks
from .volume.kind import Volumes
from .volume.snapshots import Snapshots

KINDS = register(
    Members(),
    DnsRecords(),
    Servers(),
    *LOAD_BALANCING,
    FloatingIps(),
    Trunks(),
    StaticRoutes(),
    Ports(),
    Snapshots(),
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
    """Of the shared kinds that are listed only for a task that asks for them, but for the remote ones."""
    return [record for record, kind in KINDS.items() if isinstance(kind, SharedKind) and not kind.remote]


def publishing_kinds() -> list[PublishingKind[Any]]:
    return [kind for kind in KINDS.values() if isinstance(kind, PublishingKind)]


def shared_kinds() -> list[SharedKind[Any]]:
    """In the order of their making, which is the reverse of their deletion."""
    return [kind for kind in reversed([*KINDS.values()]) if isinstance(kind, SharedKind)]
