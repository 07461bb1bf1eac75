"""Turns the names in selectors into IDs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._base.errors import InputError, Unusable
from .._kinds.network.record import Subnet
from .._model.naming import one
from .._model.resource import Resource, noun_of
from .request import CleanupRequest
from .selectors import Selector


def resolve(request: CleanupRequest, known: Sequence[Resource]) -> CleanupRequest:
    resolver = _Resolver(known)
    resolved = replace(
        request,
        select=None if request.select is None else tuple(map(resolver.resolve, request.select)),
        exclude=tuple(map(resolver.resolve, request.exclude)),
    )
    if resolver.problems:
        raise InputError(resolver.problems)
    return resolved


class _Resolver:
    def __init__(self, known: Sequence[Resource]) -> None:
        self._known = known
        self.problems: list[str] = []

    def resolve(self, selector: Selector) -> Selector:
        network = self._find(selector.where, "network", selector.network)
        subnet = self._find(selector.where, "subnet", selector.subnet, network)
        group = self._find(selector.where, "security_group", selector.security_group)
        return replace(
            selector,
            network=subnet.network_id if isinstance(subnet, Subnet) else network.id if network else None,
            subnet=subnet.id if subnet else None,
            cidr=subnet.cidr if isinstance(subnet, Subnet) else None,
            security_group=group.id if group else None,
            blocked=self._find(selector.where + "blocking.", *selector.blocking) if selector.blocking else None,
        )

    def _find(self, where: str, kind: str, reference: str | None, network: Resource | None = None) -> Resource | None:
        if reference is None:
            return None
        candidates = [item for item in self._known if item.kind == kind]
        if network:
            candidates = [item for item in candidates if isinstance(item, Subnet) and item.network_id == network.id]
        try:
            if found := one(noun_of(kind), reference, candidates):
                return found
            place = " on that network" if network else ""
            self.problems.append(f"{where}{kind}: there is no {noun_of(kind)} {reference!r}{place}")
        except Unusable as cause:
            self.problems.append(f"{where}{kind}: {cause}")
        return None
