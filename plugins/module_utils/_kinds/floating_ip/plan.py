"""Plans where floating IPs point."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from ..._model.marks import PORT_TAG
from ..._model.plan import Change
from ..._planning.adoption import plan_adoption, release_steps
from ..._planning.draft import Draft
from ..._planning.named import plan_tags
from ..network.record import Subnet
from ..port.matching import assign
from ..port.plan import expected, planned_name
from ..port.record import Port, PortSpec
from .operations import CreateAddress, LinkAddress, UnlinkAddress
from .record import FloatingIp, floating_ip_ref


@dataclass
class FloatingIpPlanner:
    """Chooses an address for each port that declares one. `within` has the IDs of the ports that we may rearrange."""

    plan: Draft
    specs: Sequence[PortSpec]
    within: Collection[str]
    adopting: bool = False

    def __post_init__(self) -> None:
        plan = self.plan
        self._wanting = [spec for spec in self.specs if spec.floating_ip]
        pinned = {spec.floating_ip.address for spec in self._wanting if spec.floating_ip}
        # One of ours that someone pointed at their own port is theirs to use, and is left there.
        self.spare = [
            address
            for address in plan.marked(FloatingIp)
            if address.id not in pinned and (not address.port_id or address.port_id in self.within)
        ]
        ports = {port.id for port in plan.marked(Port)}
        elsewhere = (address for address in plan.marked(FloatingIp) if address.port_id not in ports)
        self._moved = [address for address in elsewhere if address.id not in pinned and address not in self.spare]
        self._chosen: dict[str, FloatingIp] = {}
        for choose in (self._borrowed, self._in_place, self._from_namesake, self._any_spare):
            for spec in self._wanting:
                if spec.ref not in self._chosen and (address := choose(spec)):
                    self._chosen[spec.ref] = plan.existing[floating_ip_ref(spec.ref)] = address
                    self.spare = [other for other in self.spare if other.id != address.id]

    def _borrowed(self, spec: PortSpec) -> FloatingIp | None:
        if not (spec.floating_ip and spec.floating_ip.address):
            return None
        address = self.plan.find(FloatingIp, spec.floating_ip.address) or FloatingIp(
            id="", name=spec.floating_ip.address
        )
        if address.port_id and address.port_id not in self.within:
            self.plan.complain(
                floating_ip_ref(spec.ref),
                f"{address.name} is in use on port {address.port_id}; free it in an earlier task",
            )
        return address

    def _in_place(self, spec: PortSpec) -> FloatingIp | None:
        """Even someone else's, since Neutron allows no second one from the same network."""
        taken = {address.id for address in self._chosen.values()} | set(self._recorded)
        on_port = self.plan.state.on(FloatingIp, expected(self.plan, spec).id)
        return self._first(spec, [address for address in on_port if address.id not in taken])

    def _from_namesake(self, spec: PortSpec) -> FloatingIp | None:
        """After a rebuild, each address goes to the successor of its port."""
        name = expected(self.plan, spec).name
        return self._first(
            spec, [a for a in self.spare if (old := self.plan.find(Port, a.port_id)) and old.name == name]
        )

    def _any_spare(self, spec: PortSpec) -> FloatingIp | None:
        return self._first(spec, self.spare)

    def _first(self, spec: PortSpec, addresses: Sequence[FloatingIp]) -> FloatingIp | None:
        network = spec.floating_ip and spec.floating_ip.network
        fitting = (address for address in addresses if address.network_id == network)
        return min(fitting, key=lambda address: bool(self._subnet_missed(spec, address)), default=None)

    def _subnet_missed(self, spec: PortSpec, address: FloatingIp) -> Subnet | None:
        """The declared subnet, if the address is known to be outside it."""
        if not (spec.floating_ip and spec.floating_ip.subnet and spec.floating_ip.network):
            return None
        catalog = self.plan.catalog
        subnet = catalog.pool_subnet(spec.floating_ip.subnet, catalog.network(spec.floating_ip.network))
        return subnet if subnet.cidr and ip_address(address.name) not in ip_network(subnet.cidr) else None

    @property
    def _recorded(self) -> Sequence[str]:
        """The borrowed addresses that an earlier run put in place."""
        return self.plan.server.manifest.floating_ips if self.plan.server else ()

    def plan_unlinking(self) -> None:
        """Take addresses off ports where they would be in the way: of another address, or of an edit to the port's."""
        plan = self.plan
        settled = {self._chosen[spec.ref].id for spec in self._wanting if self._is_settled(spec)}
        wanting = {expected(plan, spec).id for spec in self._wanting}
        readdressed = {expected(plan, spec).id for spec in self.specs if spec.fixed_ips is not None}
        released = filter(None, (plan.find(FloatingIp, address_id) for address_id in self._recorded))
        in_the_way = [address for address in self.spare if address.port_id in wanting | readdressed]
        for spec in self._wanting:
            # Neutron allows a port's address one floating IP of a network, so the one named displaces any other.
            if spec.floating_ip and spec.floating_ip.address and not spec.existing:
                named, on_port = self._chosen[spec.ref], plan.state.on(FloatingIp, expected(plan, spec).id)
                in_the_way += [other for other in on_port if other.network_id == named.network_id]
        for address in {a.id: a for a in (*self._chosen.values(), *released, *in_the_way)}.values():
            if address.id not in settled and address.port_id and address.port_id in self.within:
                change = Change.update(address, {"port": plan.label(address.port_id)}, {"port": None})
                plan.foresee(address, port_id=None, fixed_address=None, router_id=None)
                plan.add(f"floating IP {address.name}", UnlinkAddress(address), change)

    def _is_settled(self, spec: PortSpec) -> bool:
        address, port = self._chosen.get(spec.ref), expected(self.plan, spec)
        if not address or not port.id or address.port_id != port.id:
            return False
        staying = (
            port.fixed_ips if spec.fixed_ips is None else assign(port, spec.fixed_ips, address.fixed_address or "")
        )
        return any(fixed and fixed.ip_address == address.fixed_address for fixed in staying)

    def plan_linking(self) -> None:
        plan = self.plan
        operation: LinkAddress | CreateAddress
        for spec in self._wanting:
            port, address = expected(plan, spec), self._chosen.get(spec.ref)
            subject = f"floating IP of port {port.name}"
            if address:
                self._plan_ownership(spec, address)
                if subnet := self._subnet_missed(spec, address):
                    plan.report_drift(f"{floating_ip_ref(spec.ref)}.subnet", subnet.name or subnet.id, address.name)
                if self._is_settled(spec):
                    continue
                network, operation = address.network_id, LinkAddress(spec, address)
                change = Change.update(address, {"port": None}, {"port": planned_name(plan, spec)})
            elif moved := self._first(spec, self._moved):
                self._moved.remove(moved)
                advice = "disassociate it to have it put back, or clear its description to get another"
                why = f"{moved} was moved to port {moved.port_id}; {advice}"
                plan.report_drift(floating_ip_ref(spec.ref), moved.name, None, why=why)
                continue
            else:
                network = (spec.floating_ip and spec.floating_ip.network) or ""
                subnet_id = spec.floating_ip.subnet if spec.floating_ip else None
                operation = CreateAddress(spec, network, subnet_id)
                source = {"network": plan.label(network), **({"subnet": plan.label(subnet_id)} if subnet_id else {})}
                plan.needs["floating_ips"] += 1
                change = Change.creation(FloatingIp, f"for {planned_name(plan, spec)}", source)
            self._check_route(spec, port, network)
            plan.add(subject, operation, change)
            self._plan_tag(spec, address or FloatingIp(id="", name=change.name))

    def _check_route(self, spec: PortSpec, port: Port, external_id: str) -> None:
        plan = self.plan
        subnets = [fixed.subnet or "" for fixed in spec.fixed_ips or ()] or [f.subnet_id for f in port.fixed_ips]
        if external_id and plan.catalog.lacks_route(port.network_id, subnets, external_id):
            between = f"{plan.label(subnets[0] if subnets else port.network_id)} to {plan.label(external_id)}"
            plan.complain(floating_ip_ref(spec.ref), f"no router joins {between}")

    def _plan_tag(self, spec: PortSpec, address: FloatingIp) -> None:
        """Where no manifest may be left to say that we put the address on its port, a tag does."""
        plan = self.plan
        if plan.catalog.has_tags and not (spec.floating_ip and spec.floating_ip.address):
            old = [tag for tag in address.tags if tag.startswith(PORT_TAG)]
            if spec.existing:
                new = [PORT_TAG + expected(plan, spec).id]
            else:
                new = [] if plan.mark.instance else [plan.mark.name_tag("")]
            plan_tags(plan, floating_ip_ref(spec.ref), address, new, old)

    def _plan_ownership(self, spec: PortSpec, address: FloatingIp) -> None:
        plan = self.plan
        if spec.floating_ip and spec.floating_ip.address:
            # Naming an address makes it the user's, so that it outlasts the instance.
            plan.steps += release_steps(address) if address.mark else []
        elif self.adopting and not spec.existing and not address.description.startswith("portkeeper/"):
            plan_adoption(
                plan, floating_ip_ref(spec.ref), address, [] if plan.mark.instance else [plan.mark.name_tag("")]
            )
        elif address.mark != plan.mark and (address.id in plan.manifest.own or address.name_tags):
            plan.disown(address, "")
