"""Joins subnets to routers, and sets routes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._base.errors import CloudError
from .._model.infrastructure import Interface, Route, joining_tag
from .._model.operations import JoinRouter
from .._model.records import ROUTER_OWNERS
from .pending import Rival
from .run import Run


def join_router(join: JoinRouter, run: Run) -> None:
    """Not by a marked port: only a router's port may have a SLAAC gateway, and OVN refuses one that has no router."""
    neutron, router_id, subnet_id = run.cloud.neutron, run.id_of(join.router_ref), run.id_of(join.subnet_ref)
    table, end = (neutron.routers, router_id) if join.router_is_ours else (neutron.subnets, subnet_id)
    promise = partial(table.flag, end, joining_tag(run.mark, router_id, subnet_id))

    def joined() -> list[Interface]:
        found = neutron.interfaces.visible(device_id=router_id, device_owner=ROUTER_OWNERS)
        return [interface for interface in found if subnet_id in interface.subnet_ids]

    def finish(unmarked: Sequence[str]) -> None:
        for port_id in unmarked:
            neutron.interfaces.update(port_id, {"name": join.name, "description": str(run.mark)})
        if unmarked or Interface not in run.may_yet_appear:
            promise(raised=False)

    # The rollback then finds the interface by its mark, as it does anything else.
    run.undo.append(lambda: finish([interface.id for interface in joined() if not interface.description]))
    promise(raised=True)
    try:
        with run.creating(Interface):
            port_id = neutron.add_interface(router_id, subnet_id)
    except CloudError as error:
        if error.status in {400, 409} and joined():
            raise Rival from None
        raise
    run.record(join.ref, Interface(id=port_id, name=join.name, mark=run.mark, router_id=router_id))
    finish([port_id])


def set_routes(ref: str, add: Sequence[Route], remove: Sequence[Route], run: Run) -> None:
    edit = partial(run.cloud.neutron.edit_routes, run.id_of(ref))
    run.undo.append(partial(edit, remove, add))
    edit(add, remove)
