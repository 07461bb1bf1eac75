"""ignore_changes: once a resource exists, these options count as left out, and what is left out is never touched."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._kinds.port.plan import port_without_ignored
from ..._kinds.port.record import PortSpec
from ..._planning.draft import Draft
from ..._planning.request import InstanceSpec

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
