"""Joins routers to subnets, and sets their routes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..._base.errors import CloudError
from ..._engine.run import Rival, Run
from ..network.record import Subnet
from ..port.record import JOINING_OWNER, ROUTER_OWNERS
from .record import Interface, Route, joining_tag


class JoinRouter(NamedTuple):
    ref: str
    name: str
    router_ref: str
    subnet_ref: str
    # If not, the subnet is.
    router_is_ours: bool

    def apply(self, run: Run) -> None:
        """Not by a marked port: only a router's may have a SLAAC gateway, and OVN refuses one without a router."""
        neutron, router_id, subnet_id = run.cloud.neutron, run.id_of(self.router_ref), run.id_of(self.subnet_ref)
        table, end = (neutron.routers, router_id) if self.router_is_ours else (neutron.subnets, subnet_id)
        promise = partial(table.flag, end, joining_tag(run.mark, router_id, subnet_id))

        def joined() -> list[Interface]:
            found = neutron.interfaces.visible(device_id=router_id, device_owner=ROUTER_OWNERS)
            return [interface for interface in found if subnet_id in interface.subnet_ids]

        def finish(unmarked: Sequence[str]) -> None:
            for port_id in unmarked:
                neutron.interfaces.update(port_id, {"name": self.name, "description": str(run.mark)})
            if unmarked or Interface not in run.may_yet_appear:
                promise(raised=False)

        # The rollback then finds the interface by its mark, as it does anything else.
        run.undo.append(lambda: finish([interface.id for interface in joined() if not interface.description]))
        promise(raised=True)
        try:
            with run.creating(Interface):
                port_id = neutron.add_interface(router_id, subnet_id=subnet_id)
        except CloudError as error:
            if error.status in {400, 409} and joined():
                raise Rival from None
            raise
        run.record(self.ref, Interface(id=port_id, name=self.name, mark=run.mark, router_id=router_id))
        finish([port_id])


class CreateInterfacePort(NamedTuple):
    """Only a port that exists can join a router at another address than the gateway's."""

    ref: str
    name: str
    subnet: Subnet
    address: str

    def apply(self, run: Run) -> None:
        body = {
            "name": self.name,
            "description": str(run.mark),
            "device_owner": JOINING_OWNER,
            "network_id": run.id_of(self.subnet.network_id),
            "fixed_ips": [{"subnet_id": run.id_of(self.subnet.id), "ip_address": self.address}],
        }
        run.create(Interface, self.ref, body)


class GiveToRouter(NamedTuple):
    ref: str
    router_ref: str

    def apply(self, run: Run) -> None:
        run.cloud.neutron.add_interface(run.id_of(self.router_ref), port_id=run.id_of(self.ref))


class SetRoutes(NamedTuple):
    ref: str
    add: Sequence[Route]
    remove: Sequence[Route]

    def apply(self, run: Run) -> None:
        edit = partial(run.cloud.neutron.edit_routes, run.id_of(self.ref))
        run.undo.append(partial(edit, self.remove, self.add))
        edit(self.add, self.remove)
