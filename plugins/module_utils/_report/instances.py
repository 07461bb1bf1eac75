"""What modules and the inventory return: chosen fields, never the cloud's own JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._kinds.floating_ip.record import FloatingIp, floating_ip_ref
from .._kinds.port.matching import in_order, leading_address
from .._kinds.port.plan import expected, readdressed
from .._kinds.port.record import Port, PortSpec
from .._kinds.registry import publishing_kinds, shared_kinds
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import Server
from .._kinds.trunk.record import Trunk
from .._kinds.volume.record import Volume
from .._model.marks import BOOT_VOLUME, PREFIX, Mark
from .._model.notice import iso_time
from .._model.plan import Change
from .._model.resource import Json
from .._model.state import CloudState
from .._planning.draft import Draft

Result = dict[str, Any]


class Describer:
    """Turns what was seen into the entries of a result."""

    def __init__(self, state: CloudState, network_names: Mapping[str, str]) -> None:
        self._state = state
        self._network_names = network_names

    def instance(self, mark: Mark) -> Result:
        """The instance as it is."""
        state, server = self._state, min(self._state.marked(mark, Server), key=lambda one: one.dead, default=None)
        ports: list[Port] = []
        if server:
            ports = list(filter(None, (state.get(Port, port_id) for port_id in server.manifest.ports)))
            ports += [port for port in state.on(Port, server.id) if port.mark == mark and port not in ports]
            # A port that someone has moved to another server must not lend this one its address.
            ports = [port for port in ports if port.device_id in {"", server.id}]
        recorded = server.manifest if server else None
        described = [
            self.port(
                port,
                mark,
                primary=bool(recorded and port.id == recorded.primary),
                leading=recorded.address if recorded else "",
            )
            for port in ports
        ]
        return self._instance(mark, server, described)

    def planned_instance(self, plan: Draft) -> Result:
        """The instance as the plan would leave it. What only the cloud can choose is null."""
        if not (spec := plan.spec):
            return self.instance(plan.mark)
        ports = [self.planned_port(plan, port, primary=port is spec.primary) for port in spec.ports]
        result = self._instance(plan.mark, plan.server, ports)
        if spec.primary.floating_ip and not plan.find(FloatingIp, floating_ip_ref(spec.primary.ref)):
            result["access_ip"] = None
        recorded = plan.server.manifest if plan.server else None
        if spec.tags is not None:
            result["tags"] = sorted({*result["tags"]}.difference(recorded.tags if recorded else ()).union(spec.tags))
        if spec.metadata is not None:
            others = {k: v for k, v in result["metadata"].items() if not recorded or k not in recorded.keys}
            result["metadata"] = {**others, **spec.metadata}
        if spec.protect is not None:
            result["protected"] = spec.protect
        if spec.groups is not None:
            result["groups"] = sorted(spec.groups)
        return result

    def planned_port(self, plan: Draft, spec: PortSpec, *, primary: bool = False) -> Result:
        recorded = plan.server.manifest.address if plan.server else ""
        port = readdressed(expected(plan, spec), spec, recorded)
        leading = leading_address(port, spec.fixed_ips, recorded)
        result = self.port(port, plan.mark, primary=primary, leading=leading or "")
        address = plan.find(FloatingIp, floating_ip_ref(spec.ref))
        unlinked = (plan.find(FloatingIp, key) for key in plan.foreseen)
        going = {one.name for one in (*plan.surplus, *unlinked) if one}
        if address or result["floating_ip"] in going:
            result["floating_ip"] = address.name if address else None
        result["floating_ips"] = {fixed: name for fixed, name in result["floating_ips"].items() if name not in going}
        return result

    def _instance(self, mark: Mark, server: Server | None, ports: Sequence[Result]) -> Result:
        primary = next((port for port in ports if port["primary"]), {})
        primary_ip = primary.get("address")
        known = server or Server(id="", status="ABSENT")
        attached = filter(None, (self._state.get(Volume, volume_id) for volume_id in known.volume_ids))
        volumes = {volume.id: volume for volume in (*self._state.marked(mark, Volume), *attached)}
        boot_images = (volume.image_id for volume in volumes.values() if volume.declared_name == BOOT_VOLUME)
        expires = known.manifest.expires
        return {
            "name": mark.instance,
            "deployment": mark.deployment,
            "id": known.id or None,
            "status": known.status,
            "changed": False,
            "primary_ip": primary_ip,
            "access_ip": primary.get("floating_ip") or primary_ip,
            "drift": [],
            "image_id": known.image_id or next(boot_images, None) or None,
            "flavor": known.flavor_name or None,
            "availability_zone": known.availability_zone or None,
            "metadata": {key: value for key, value in sorted(known.metadata.items()) if not key.startswith(PREFIX)},
            "tags": [tag for tag in known.tags if not tag.startswith(PREFIX)],
            "protected": known.protected,
            "groups": list(known.manifest.groups),
            "expires_at": iso_time(expires) if expires else None,
            "volumes": [_volume(volume, mark) for volume in sorted(volumes.values(), key=_boot_first)],
            "ports": list(ports),
        }

    def port(self, port: Port, mark: Mark, *, primary: bool = False, leading: str = "") -> Result:
        address = leading_address(port, recorded=leading)
        fixed_ips = sorted(in_order(port.fixed_ips), key=lambda fixed: fixed.ip_address != address)
        addresses = [fixed.ip_address for fixed in fixed_ips]
        floating = sorted(
            self._state.on(FloatingIp, port.id), key=lambda ip: (not ip.mark, ip.fixed_address != address)
        )
        trunk = next(iter(self._state.on(Trunk, port.id)), None)
        return {
            "name": port.name,
            "id": port.id or None,
            "network": self._network_names.get(port.network_id),
            "network_id": port.network_id or None,
            "mac_address": port.mac_address or None,
            "fixed_ips": [fixed._asdict() for fixed in fixed_ips],
            "address": address,
            "ipv4": next((address for address in addresses if ":" not in address), None),
            "ipv6": next((address for address in addresses if ":" in address), None),
            "floating_ip": floating[0].name if floating else None,
            "floating_ips": {one.fixed_address: one.name for one in reversed(floating)},
            "primary": primary,
            "owned": port.mark == mark,
            "trunk": trunk and {"id": trunk.id, "subports": [subport._asdict() for subport in trunk.subports]},
        }

    def managed_ports(self, mark: Mark) -> list[Result]:
        ports = (port for port in self._state.marked(mark, Port) if not port.part_of)
        return [self.port(port, mark) for port in sorted(ports, key=lambda port: port.name)]

    def security_groups(self, marks: Iterable[Mark]) -> list[Result]:
        """The managed groups, or the instances' own, of these marks."""
        return [
            security_group(mark, group.name, group.id)
            for mark in marks
            for group in sorted(self._state.marked(mark, SecurityGroup), key=lambda group: group.name)
        ]


def security_group(mark: Mark, cloud_name: str, group_id: str | None) -> Result:
    name = cloud_name.removeprefix(mark.group_name(""))
    return {
        "name": name,
        "cloud_name": cloud_name,
        "id": group_id,
        "deployment": mark.deployment,
        "instance": mark.instance,
    }


def _boot_first(volume: Volume) -> tuple[bool, str, str]:
    return volume.declared_name != BOOT_VOLUME, volume.name, volume.id


def _volume(volume: Volume, mark: Mark) -> Result:
    owned = volume.mark == mark
    return {
        "name": volume.declared_name if owned else volume.name,
        "id": volume.id,
        "size": volume.size,
        "status": volume.status,
        "owned": owned,
        "keep": volume.keep or not owned,
    }


def published_results(seen: CloudState, marks: Sequence[Mark]) -> dict[str, list[Json]]:
    """Those that exist."""
    return {
        kind.result: [
            {
                "name": one.name,
                "id": one.id,
                "deployment": mark.deployment,
                "instance": mark.instance,
                **kind.describe(one),
            }
            for mark in marks
            for one in sorted(seen.marked(mark, kind.record), key=lambda one: (one.name, one.targets))
        ]
        for kind in publishing_kinds()
    }


def shared_results(seen: CloudState, marks: Iterable[Mark], planned: Sequence[Change] = ()) -> dict[str, list[Json]]:
    """By option. `planned` adds what is yet to be made, of which only the name is known."""
    ours = [resource for mark in marks for resource in seen.everything(mark)]
    results = {}
    for kind, option in ((kind, kind.option) for kind in shared_kinds() if kind.option):
        found = sorted((one for one in ours if isinstance(one, kind.record)), key=lambda one: (one.name, one.id))
        coming = (c for c in planned if c.kind == kind.record.kind and c.action in {"create", "adopt"})
        results[option.name] = [
            {
                "cloud_name": one.name,
                "id": one.id or None,
                "deployment": one.mark and one.mark.deployment,
                **kind.describe(one, seen),
            }
            for one in (*found, *(kind.record(id=change.id or "", name=change.name) for change in coming))
        ]
    return results
