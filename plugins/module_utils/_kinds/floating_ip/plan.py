"""Plans where floating IPs point, and whose they are."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._engine.operations import Relabel
from ..._model.labels import Labels
from ..._model.marks import KEEP_KEY, KEPT_FOR_TAG, PORT_TAG
from ..._model.plan import Change
from ..._model.resource import Json
from ..._planning.adoption import plan_adoption, release_steps
from ..._planning.catalog import TAGS_EXTENSION
from ..._planning.draft import Draft
from ..._planning.named import edits, plan_tags
from ..port.matching import assign
from ..port.plan import expected, planned_name, readdressed
from ..port.record import Port, PortSpec
from .choosing import AddressChoice, kept_for_tag, leads_as_declared
from .operations import CreateAddress, LinkAddress, UnlinkAddress, WantedAddress
from .record import FloatingIp, FloatingIpSpec


class FloatingIpPlanner:
    """`within` has the IDs of the ports that we may rearrange."""

    def __init__(self, plan: Draft, ports: Sequence[PortSpec], within: Collection[str], adopting: bool) -> None:
        self.plan, self._ports, self._within, self._adopting = plan, ports, within, adopting
        self._choice = AddressChoice(plan, ports, within)

    @property
    def surplus(self) -> list[FloatingIp]:
        """Those of ours that nothing declares, and that are not kept."""
        return [address for address in self._choice.spare if not address.keep]

    @property
    def can_precede_boot(self) -> bool:
        """Whether all are new, so that no client knows them, and Neutron publishes none under a name that Nova sets."""
        ports = [wanted.port for wanted in self._choice.wanted]
        return not self._choice.chosen and all(
            port.network and not (port.dns_domain or self.plan.catalog.network(port.network).settings.get("dns_domain"))
            for port in ports
        )

    def plan_unlinking(self) -> None:
        """Take addresses off ports where they would be in the way: of another address, or of an edit to the port's."""
        plan, choice = self.plan, self._choice
        settled = {choice.chosen[wanted.ref].id for wanted in choice.wanted if self._is_settled(wanted)}
        changing = {expected(plan, port).id for port in self._ports if port.floating_ip or port.fixed_ips is not None}
        released = filter(None, (plan.find(FloatingIp, address_id) for address_id in choice.recorded))
        in_the_way = [address for address in choice.spare if address.keep or address.port_id in changing]
        for wanted in choice.wanted:
            # Neutron allows a port's address one floating IP of a network, so the one named displaces any other.
            if wanted.spec.address and not wanted.port.existing:
                named, on_port = choice.chosen[wanted.ref], plan.state.on(FloatingIp, expected(plan, wanted.port).id)
                in_the_way += [a for a in on_port if a.network_id == named.network_id and leads_as_declared(a, wanted)]
        for address in {a.id: a for a in (*choice.chosen.values(), *released, *in_the_way)}.values():
            if address.id not in settled and address.port_id and address.port_id in self._within:
                change = Change.update(address, {"port": plan.label(address.port_id)}, {"port": None})
                plan.foresee(address, port_id=None, fixed_address=None, router_id=None)
                plan.add(f"floating IP {address.name}", UnlinkAddress(address), change)

    def _is_settled(self, wanted: WantedAddress) -> bool:
        address, port = self._choice.chosen.get(wanted.ref), expected(self.plan, wanted.port)
        if not (address and port.id and address.port_id == port.id and leads_as_declared(address, wanted)):
            return False
        declared = wanted.port.fixed_ips
        staying = port.fixed_ips if declared is None else assign(port, declared, address.fixed_address or "")
        return any(fixed and fixed.ip_address == address.fixed_address for fixed in staying)

    def plan_linking(self) -> None:
        plan, choice = self.plan, self._choice
        operation: LinkAddress | CreateAddress
        for wanted in choice.wanted:
            port, address = expected(plan, wanted.port), choice.chosen.get(wanted.ref)
            name = planned_name(plan, wanted.port)
            if wanted.spec.keep:
                plan.require_extension(f"{wanted.ref}.keep", TAGS_EXTENSION)
            if address:
                self._plan_ownership(wanted, address)
                if subnet := choice.subnet_missed(wanted, address):
                    plan.report_drift(f"{wanted.ref}.subnet", subnet.name or subnet.id, address.name)
                if self._is_settled(wanted):
                    continue
                network, operation = address.network_id, LinkAddress(wanted, address)
                change = Change.update(address, {"port": None}, {"port": name})
            elif moved := choice.first(wanted, choice.moved):
                choice.moved.remove(moved)
                advice = "disassociate it to have it put back, or clear its description to get another"
                plan.report_drift(
                    wanted.ref, moved.name, None, why=f"{moved} was moved to port {moved.port_id}; {advice}"
                )
                continue
            else:
                network = wanted.spec.network or ""
                operation = CreateAddress(wanted, network, wanted.spec.subnet)
                plan.needs["floating_ips"] += 1
                change = Change.creation(FloatingIp, f"for {name}", self._shown(wanted.spec))
                plan.labels[wanted.ref] = change.name
            self._check_target(wanted, port, network)
            plan.add(f"floating IP of port {port.name}", operation, change)
            self._plan_tags(wanted, address or FloatingIp(id="", name=change.name))

    def _shown(self, spec: FloatingIpSpec) -> Json:
        shown = {
            "network": self.plan.label(spec.network or ""),
            "subnet": spec.subnet and self.plan.label(spec.subnet),
            "fixed_ip_address": spec.fixed_ip_address,
            "keep": spec.keep,
        }
        return {key: value for key, value in shown.items() if value}

    def _check_target(self, wanted: WantedAddress, port: Port, external_id: str) -> None:
        plan, named = self.plan, wanted.spec.fixed_ip_address
        subnets = [fixed.subnet or "" for fixed in wanted.port.fixed_ips or ()] or [f.subnet_id for f in port.fixed_ips]
        if named:
            staying = readdressed(port, wanted.port, plan.manifest.address).fixed_ips
            subnets = [fixed.subnet_id for fixed in staying if fixed.ip_address == named]
            if not subnets and (port.id or not wanted.port.existing):
                plan.complain(
                    f"{wanted.ref}.fixed_ip_address", f"the port lacks {named}; give it that in its fixed_ips"
                )
                return
        for other in (other for other in self._choice.wanted if other.port is wanted.port and other is not wanted):
            is_alike = other.spec.network in {None, external_id} and not self._is_settled(other)
            if named and is_alike and self._choice.fixed_address(other) == named:
                plan.complain(wanted.ref, f"two floating IPs are for {named}; give each a fixed_ip_address of its own")
        if external_id and plan.catalog.lacks_route(port.network_id, subnets, external_id):
            between = f"{plan.label(subnets[0] if subnets else port.network_id)} to {plan.label(external_id)}"
            plan.complain(wanted.ref, f"no router joins {between}")

    def _plan_tags(self, wanted: WantedAddress, address: FloatingIp) -> None:
        """Where no manifest may be left to say that we put the address on its port, a tag does."""
        plan = self.plan
        if plan.catalog.has_tags and not wanted.spec.address:
            old = [tag for tag in address.tags if tag.startswith(PORT_TAG)]
            new = [PORT_TAG + expected(plan, wanted.port).id] if wanted.port.existing else self._witness_tags
            kept = [KEEP_KEY, kept_for_tag(wanted)] if wanted.spec.keep and not address.id else []
            plan_tags(plan, wanted.ref, address, [*new, *kept], old)

    @property
    def _witness_tags(self) -> list[str]:
        return [] if self.plan.mark.instance else [self.plan.mark.name_tag("")]

    def _plan_ownership(self, wanted: WantedAddress, address: FloatingIp) -> None:
        plan, was_ours = self.plan, address.id in self.plan.manifest.own or bool(address.name_tags)
        if wanted.spec.address:
            # Naming an address makes it the user's, so that it outlasts the instance.
            plan.steps += release_steps(address) if address.mark else []
        elif self._adopting and not wanted.port.existing and not address.description.startswith("portkeeper/"):
            keep = (address.keep or not was_ours) if wanted.spec.keep is None else wanted.spec.keep
            if keep and not plan.catalog.has_tags and wanted.spec.keep is None:
                plan.complain(wanted.ref, "this Neutron has no tags to keep it by; give its address, or keep: false")
            plan_adoption(plan, wanted.ref, address, [*self._witness_tags, *[KEEP_KEY, kept_for_tag(wanted)] * keep])
        elif address.mark == plan.mark:
            self._plan_keeping(wanted, address)
        elif was_ours:
            plan.disown(address, "")

    def _plan_keeping(self, wanted: WantedAddress, address: FloatingIp) -> None:
        keep = address.keep if wanted.spec.keep is None else wanted.spec.keep
        stored = [tag for tag in address.tags if tag == KEEP_KEY or tag.startswith(KEPT_FOR_TAG)]
        add, remove = edits(address.tags, [KEEP_KEY, kept_for_tag(wanted)] * keep, stored)
        if add or remove:
            sides = ({"keep": address.keep}, {"keep": keep}) if keep != address.keep else ({}, {})
            # Only towards safety: a failed run must not leave it deletable.
            storing = Relabel(wanted.ref, Labels(add_tags=add, remove_tags=remove), lasting=keep)
            self.plan.add(str(address), storing, Change.update(address, *sides))
