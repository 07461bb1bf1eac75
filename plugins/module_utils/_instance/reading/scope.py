"""How much of the cloud a task has to see."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._kinds.port.record import managed_port_ref
from ..._kinds.registry import shared_kinds
from ..._kinds.security_group.record import GroupSpec
from ..._kinds.server.record import REPLACE
from ..._kinds.volume.record import Volume
from ..._model.marks import Mark
from ..._model.resource import Resource
from ..._planning.request import InstanceSpec, Request


@dataclass(frozen=True)
class Scope:
    """What to look at. Without `names` it is the whole deployment, and without `deployment` all of them."""

    deployment: str | None
    names: Collection[str] | None = None
    # Names or IDs of borrowed ports, and of volumes that may lack our mark.
    ports: Collection[str] = ()
    borrowed_volumes: Collection[str] = ()
    without: Collection[type[Resource]] = ()
    # Those of the optional kinds that are wanted.
    extra: Collection[type[Resource]] = ()
    # Whether the servers' other ports matter.
    adopts: bool = False
    # The IDs of servers and groups to adopt.
    ids: Collection[str] = ()
    # The marks that instances are moved from.
    sources: Collection[Mark] = ()
    # The names in the cloud of what is declared: instances' ports, managed ports, and groups.
    port_names: Collection[str] = ()
    managed_port_names: Collection[str] = ()
    group_names: Collection[str] = ()
    has_cloud_names: bool = False
    # Whether an instance without a server is worth reading every server of the project for.
    thorough: bool = False
    # Whether to go on without volumes while Cinder is down.
    volumes_optional: bool = False


def scope_of(request: Request) -> Scope:
    """All that a provision's plans can need."""
    instances, ports = request.instances or (), request.all_ports
    managed_ports = {port.name or "" for port in request.managed_ports or ()}
    references = {port.existing for port in ports}
    references |= {pair.port for port in ports for pair in port.allowed_address_pairs or ()}
    volumes = [volume for spec in instances for volume in spec.all_volumes]
    groups = [*(request.managed_groups or ())]
    groups += [GroupSpec(spec.name) for spec in instances if spec.security_group_rules is not None]
    identified: list[InstanceSpec | GroupSpec] = [*instances, *groups]
    sources = {spec.moved_from for spec in instances if spec.moved_from}
    unmarked = (volume.existing or volume.id or volume.cloud_name for volume in volumes)
    replaces = request.on_drift == REPLACE
    return Scope(
        request.mark.deployment,
        set(request.names),
        ports={name for name in references - managed_ports if name and not name.startswith(managed_port_ref(""))},
        without=() if volumes or sources or request.prune or replaces else [Volume],
        borrowed_volumes=set(filter(None, unmarked)),
        ids={spec.id for spec in identified if spec.id},
        sources=sources,
        extra=[kind.record for kind in shared_kinds() if kind.is_needed(request)],
        adopts=replaces or request.adopts_all or any(spec.adopt for spec in instances),
        has_cloud_names=any(group.cloud_name for group in groups),
        port_names={port.name for port in ports if port.name},
        managed_port_names=managed_ports,
        group_names={group.cloud_name or request.mark.group_name(group.name) for group in groups},
    )
