"""ignore_changes: once a resource exists, these options count as left out, and what is left out is never touched."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._model.records import Port
from .._model.spec import InstanceSpec, PortSpec
from .draft import Draft

# These also say what has to exist, so whoever plans them asks `ignore_changes` itself.
_STRUCTURAL = {"security_groups", "security_group_rules", "boot_volume", "volumes", "root_disk"}


def instance_without_ignored(plan: Draft, spec: InstanceSpec) -> InstanceSpec:
    """After the ports are matched."""
    inherited = spec.ignore_changes & {"security_groups"}

    def without(port: PortSpec) -> PortSpec:
        subports = port.subports and tuple(map(without, port.subports))
        port = replace(port, subports=subports, ignore_changes=port.ignore_changes | inherited)
        return port_without_ignored(plan, port)

    left_out: dict[str, Any] = dict.fromkeys(spec.ignore_changes - _STRUCTURAL)
    return replace(spec, ports=tuple(map(without, spec.ports)), **left_out) if plan.server else spec


def port_without_ignored(plan: Draft, spec: PortSpec) -> PortSpec:
    port = plan.find(Port, spec.ref)
    if not port or port.id in plan.own_ids:
        return replace(spec, ignore_changes=frozenset())
    left_out: dict[str, Any] = dict.fromkeys(spec.ignore_changes)
    return replace(spec, **left_out)
