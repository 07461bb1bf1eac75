"""Octavia's resources, reduced to what we use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .records import Resource


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadBalancer(Resource):
    kind: ClassVar[str] = "load_balancer"
    vip_port_id: str = ""
