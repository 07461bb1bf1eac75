"""Joins subnets to routers, and sets routes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._base.errors import NotFound
from .._model.infrastructure import Interface, Route
from .._model.records import ROUTER_OWNERS
from .run import Run


def create_interface(ref: str, name: str, subnet_ref: str, run: Run) -> None:
    """Only a port that a router owns may have a SLAAC subnet's gateway address."""
    subnet = next(iter(run.cloud.neutron.subnets.visible(id=[run.id_of(subnet_ref)])), None)
    if not subnet:
        raise NotFound("its subnet no longer exists")
    address = {"subnet_id": subnet.id, "ip_address": subnet.settings["gateway_ip"]}
    body = {"network_id": subnet.network_id, "fixed_ips": [address], "device_owner": ROUTER_OWNERS[0]}
    run.create(Interface, ref, {**body, "name": name, "description": str(run.mark)})


def set_routes(ref: str, add: Sequence[Route], remove: Sequence[Route], run: Run) -> None:
    edit = partial(run.cloud.neutron.edit_routes, run.id_of(ref))
    run.undo.append(partial(edit, remove, add))
    edit(add, remove)
