"""Says of each resource that a declaration does not manage why that is, and what the user can do about it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._importing.contents import ProjectContents, Skipped
from ..._kinds.dns_record.record import DnsRecord
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.key_pair.record import KeyPair
from ..._kinds.load_balancer.record import HealthMonitor, Listener, LoadBalancer, Pool
from ..._kinds.member.record import Member
from ..._kinds.network.record import Network, Subnet
from ..._kinds.port.record import BY_NEUTRON, SUBPORT_OWNER, Port
from ..._kinds.router.record import Interface, Router
from ..._kinds.server.record import Server
from ..._kinds.server_group.record import ServerGroup
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import Volume, VolumeSnapshot
from ..._model.resource import Named, Resource

_UNUSED = "nothing that is imported uses it; name it in include to manage it, or delete it"
_BORROWED = "a declaration can only borrow one; keep it in your own code, or make it by hand"
_UNEDITABLE = "Nova can mark none that exists, so it is only borrowed; to have one of ours, declare a new one in {}"
_BY_KIND = {
    Server.kind: "servers does not name it",
    VolumeSnapshot.kind: "a declaration cannot describe one; keep it in your own code, or delete it",
    Member.kind: "it is no imported server's, or its load balancer is not managed; member_of takes a pool by its ID",
    DnsRecord.kind: "it holds no leading address of what is imported; keep it in your own code, or delete it",
}


def skipped(project: ProjectContents, managed_ids: Collection[str]) -> list[Skipped]:
    seen = project.seen
    used_keys = {server.key_name for server in seen.all(Server)}
    resources = (
        *(r for r in seen.resources if not (isinstance(r, Port) and r.device_owner in BY_NEUTRON)),
        *(*project.server_groups, *project.snapshots),
        # The others may be for any project of the user's.
        *(pair for pair in project.key_pairs if pair.name in used_keys),
        *(resource for resource, _ in project.passed_over.values()),
    )
    found = {r.id: Skipped(r.kind, r.name, r.id, why_skipped(project, r)) for r in resources if r.id not in managed_ids}
    referred: dict[str, Sequence[Named]] = {
        "address_group": project.address_groups,
        "dns_zone": project.dns_zones,
        "image": project.images,
        "qos_policy": project.qos_policies,
        "subnet_pool": project.subnet_pools,
    }
    for kind, things in referred.items():
        own = (thing for thing in things if thing.project_id == seen.project_id)
        found |= {one.id: Skipped(kind, one.name, one.id, project.withheld.get(one.id, _BORROWED)) for one in own}
    return sorted(found.values())


def why_skipped(project: ProjectContents, resource: Resource) -> str:
    if not resource.is_unclaimed:
        owner = f"deployment {resource.mark.deployment}" if resource.mark else "another release"
        return f"it is managed already, by {owner}"
    if why := project.withheld.get(resource.id) or project.passed_over.get(resource.id, (None, ""))[1]:
        return why
    return _by_its_kind(project, resource)


def _by_its_kind(project: ProjectContents, resource: Resource) -> str:
    def on(kind: type[Resource], key: str) -> str:
        return f"it is on {project.seen.get(kind, key) or kind(id=key)}, which is not managed"

    why = _BY_KIND.get(resource.kind, _UNUSED)
    match resource:
        case Port() if resource.device_id or resource.device_owner:
            why = on(Server, resource.server_id) if resource.server_id else _used_by_device(resource)
        case FloatingIp(port_id=str(key)) | Trunk(port_id=key):
            why = on(Port, key)
        case FloatingIp():
            why = "it is on no port; to use it, give it as the address of a floating_ip, or else release it"
        case Volume(server_ids=[key, *_]):
            why = on(Server, key)
        case Volume():
            why = "it is attached to no server; attach it and import again, or declare it by its id, with adopt: all"
        case Subnet(network_id=key):
            why = on(Network, key)
        case Interface(router_id=key):
            why = on(Router, key)
        case ServerGroup() | KeyPair():
            why = _UNEDITABLE.format(f"managed_{resource.kind}s")
        case Listener() | Pool() | HealthMonitor():
            why = on(LoadBalancer, resource.balancer_id)
    return why


def _used_by_device(port: Port) -> str:
    if port.device_owner == SUBPORT_OWNER:
        return "it is in a trunk that is not managed"
    return f"it is used by {' '.join(filter(None, (port.device_owner, port.device_id)))}, and goes with that"
