"""What a load balancer is in the cloud. We make none, and only look for those that use a port."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..._model.resource import Resource


@dataclass(frozen=True, slots=True, kw_only=True)
class LoadBalancer(Resource):
    kind: ClassVar[str] = "load_balancer"
    vip_port_id: str = ""
