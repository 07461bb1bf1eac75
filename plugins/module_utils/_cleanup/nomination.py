"""Which resources a request puts up for examination. Nothing here decides that one may go."""

from __future__ import annotations

from .._kinds.floating_ip.record import FloatingIp
from .._kinds.port.record import ROUTER_OWNERS, Port
from .._kinds.router.record import NETWORKING
from .._kinds.security_group.record import SecurityGroup
from .._model.resource import Resource
from .evidence import Evidence
from .request import CleanupRequest


def nominate(request: CleanupRequest, evidence: Evidence) -> list[Resource]:
    asked_about = {resource.id for resource in request.asked_about}
    open_to_it = [r for r in evidence.candidates.values() if r.kind in request.kinds and r.id not in asked_about]
    # A neighbour is examined with its own project.
    open_to_it = [r for r in open_to_it if r.project_id == evidence.project_id or not request.is_across_projects]
    chosen = {resource.id for resource in open_to_it if _is_asked_for(resource, request, evidence)}
    # A floating IP that holds a router goes only together with its port.
    routed = (
        address for address in evidence.all(FloatingIp) if address.id in chosen and address.router_id in asked_about
    )
    chosen.update([port.id for port in map(evidence.port_of, routed) if port and evidence.server_is_gone(port)])
    return [resource for resource in open_to_it if resource.id in chosen]


def is_excluded(resource: Resource, request: CleanupRequest, evidence: Evidence) -> bool:
    if not request.exclude:
        return False
    port = evidence.port_of(resource)
    gone, ownerless = evidence.server_is_gone(port), evidence.is_ownerless(resource)
    return any(entry.matches(resource, port, server_gone=gone, project_gone=ownerless) for entry in request.exclude)


def _is_asked_for(resource: Resource, request: CleanupRequest, evidence: Evidence) -> bool:
    if request.select is not None:
        port = evidence.port_of(resource)
        # A port whose server could not be looked up is examined too, so that the result says why it stays.
        gone = bool(port and port.server_id and not isinstance(evidence.server(port.server_id), Resource))
        return any(
            selector.may_nominate(resource, server_gone=gone)
            and selector.matches(resource, port, server_gone=gone, project_gone=evidence.is_ownerless(resource))
            for selector in request.select
        )
    mark = resource.mark
    if not mark or resource.project_id != evidence.project_id or request.deployment not in {None, mark.deployment}:
        return False
    if isinstance(resource, NETWORKING) or (isinstance(resource, Port) and resource.device_owner in ROUTER_OWNERS):
        return False
    if request.instances is None:
        return True
    if mark.instance:
        return mark.instance in request.instances
    return bool(request.instances) and isinstance(resource, SecurityGroup)
