"""Every kind, in the order of deletion. What is not here is neither seen nor deleted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from .._model.records import Resource
from .base import Kind
from .compute import KeyPairs, ServerGroups
from .floating_ip import Addresses
from .networking import Interfaces, Networks, Routers, Subnets
from .port import Ports
from .security_group import SecurityGroups
from .server import Servers
from .trunk import Trunks
from .volume import Volumes

_ORDER: tuple[Kind[Any], ...] = (
    *(Servers(), Addresses(), Trunks(), Ports(), Volumes()),
    *(Interfaces(), Routers(), Subnets(), Networks()),
    *(SecurityGroups(), ServerGroups(), KeyPairs()),
)
KINDS: dict[type[Resource], Kind[Any]] = {kind.record: kind for kind in _ORDER}


def quota_of(resources: Iterable[Resource]) -> Counter[str]:
    total = Counter[str]()
    for resource in resources:
        total.update(KINDS[type(resource)].quota(resource))
    return +total
