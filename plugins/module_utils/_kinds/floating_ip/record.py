"""What a floating IP is, in the cloud and in a declaration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import ClassVar

from ..._base.frozen import Frozen
from ..._model.resource import Resource


class FloatingIp(Resource, kw_only=True):
    """Its `name` is its address."""

    kind: ClassVar[str] = "floating_ip"
    renamable: ClassVar[bool] = False
    network_id: str = ""
    port_id: str | None = None
    fixed_address: str | None = None
    forwards_ports: bool = False
    router_id: str | None = None
    # Those of Neutron's other attributes that are set.
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def attached_to(self) -> str | None:
        return self.port_id

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.name,)


class FloatingIpSpec(Frozen):
    network: str | None = None
    address: str | None = None
    subnet: str | None = None
    fixed_ip_address: str | None = None
    keep: bool | None = None


def floating_ip_ref(port_ref: str, index: int = 0) -> str:
    return f"{port_ref}.floating_ip" + (f"s[{index}]" if index else "")
