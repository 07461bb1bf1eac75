"""Narrows what a task shares to what its instances use, so that a limited run changes nothing of the others'."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from .._kinds.key_pair.record import KeyPairSpec
from .._kinds.network.record import NetworkSpec, SubnetSpec
from .._kinds.port.record import PortSpec
from .._kinds.registry import publishing_kinds, shared_kinds
from .._kinds.router.record import RouterSpec
from .._kinds.security_group.record import GroupSpec
from .._kinds.server_group.record import ServerGroupSpec
from .._model.marks import Mark
from .._model.naming import SharedSpec
from .._planning.request import InstanceSpec, Request

# The class of a spec, and a word by which a declaration may mean one.
Reference = tuple[type, str | None]


def with_only_what_is_used(request: Request) -> Request:
    """What the used things refer to has to exist, so it is declared too, as `only_referred_to`."""
    entries = [*(request.managed_groups or ()), *(request.managed_ports or ()), *chain(*request.shared.values())]
    names = [_names_of(request.mark, entry) for entry in entries]

    def meant_by(references: Iterable[Reference]) -> set[int]:
        wanted = set(references)
        return {index for index, own in enumerate(names) if own & wanted}

    def referred_to(indexes: Iterable[int], by: type = object) -> set[int]:
        return meant_by(chain(*(_references_in(entries[n]) for n in indexes if isinstance(entries[n], by))))

    instances = request.instances or ()
    used = meant_by(chain(*map(_used_by, instances)))
    for kind in shared_kinds():
        specs = [spec for n, spec in enumerate(entries) if n in used and spec in (kind.entries(request) or ())]
        used |= meant_by((PortSpec, port.name) for port in kind.ports(specs, request.mark))
    used |= referred_to(used, PortSpec)
    # A router serves the networks that it joins, on whichever side that is declared.
    used |= {n for n, entry in enumerate(entries) if isinstance(entry, RouterSpec) and referred_to([n]) & used}
    used |= referred_to(used, NetworkSpec)
    remotes = (rule.remote_group_id for spec in instances for rule in spec.security_group_rules or ())
    needed = used | meant_by((GroupSpec, name) for name in remotes)
    while more := referred_to(needed) - needed:
        needed |= more
    kept = {id(entries[n]): entries[n] if n in used else _only_referred_to(entries[n]) for n in needed}

    def narrowed(specs: Sequence[Any] | None) -> Any:
        return specs and tuple(kept[id(spec)] for spec in specs if id(spec) in kept)

    return replace(
        request,
        managed_groups=narrowed(request.managed_groups),
        managed_ports=narrowed(request.managed_ports),
        shared={option: narrowed(specs) for option, specs in request.shared.items()},
        limit_shared=True,
        whole=request,
    )


def _names_of(mark: Mark, entry: Any) -> set[Reference]:
    """A network goes by its subnets too, and a port by its addresses."""
    words = [entry.name, mark.group_name(entry.name), getattr(entry, "cloud_name", None), getattr(entry, "id", None)]
    words += [fixed.ip_address for fixed in entry.fixed_ips or ()] if isinstance(entry, PortSpec) else []
    subnets = entry.subnets or () if isinstance(entry, NetworkSpec) else ()
    own: set[Reference] = {(type(entry), word) for word in words if word}
    own.update((SharedSpec, name) for name in getattr(entry, "part_names", ()))
    return own.union(*(_names_of(mark, subnet) for subnet in subnets))


def _used_by(spec: InstanceSpec) -> Iterator[Reference]:
    yield from ((KeyPairSpec, spec.key_name), (ServerGroupSpec, spec.server_group))
    yield from ((GroupSpec, name) for name in spec.security_groups or ())
    for kind in publishing_kinds() if spec.published else ():
        yield from ((SharedSpec, name) for entry in kind.entries(spec) for name in kind.shared_names(entry))
    yield from chain(*map(_references_in, spec.all_ports))


def _references_in(entry: Any) -> Iterator[Reference]:
    match entry:
        case GroupSpec():
            yield from ((GroupSpec, rule.remote_group_id) for rule in entry.rules or ())
        case PortSpec():
            yield from ((PortSpec, entry.existing), (NetworkSpec, entry.network))
            yield from ((GroupSpec, name) for name in entry.security_groups or ())
            yield from ((SubnetSpec, fixed.subnet) for fixed in entry.fixed_ips or ())
            for pair in entry.allowed_address_pairs or ():
                yield PortSpec, pair.port or re.sub(r"/(32|128)$", "", pair.ip_address or "")
        case RouterSpec():
            yield from ((SubnetSpec, name) for name in entry.subnets or ())
        case NetworkSpec():
            yield from ((RouterSpec, subnet.router) for subnet in entry.subnets or ())


def _only_referred_to(spec: Any) -> Any:
    if isinstance(spec, NetworkSpec):
        spec = replace(spec, subnets=spec.subnets and tuple(map(_only_referred_to, spec.subnets)))
    return replace(spec, only_referred_to=True)
