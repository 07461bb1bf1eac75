"""Turns a request's names into IDs and symbols. What only a boot needs is resolved when a boot is planned."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from ipaddress import ip_address, ip_network
from itertools import islice

from .._base.errors import Problems, Unusable
from .._kinds.floating_ip.record import FloatingIp, FloatingIpSpec
from .._kinds.network.record import Network
from .._kinds.port.record import FixedIpSpec, Port, PortSpec
from .._kinds.security_group.record import OWN_GROUP, Rule, SecurityGroup
from .._kinds.server.record import Server
from .._kinds.volume.record import Volume, VolumeSpec
from .._model.marks import Mark
from .._model.naming import managed_ref, the_one_in_use
from .._model.resource import R, Resource, noun_of
from .._model.state import CloudState
from .._planning.catalog import TAGS_EXTENSION, Catalog
from .._planning.named import declared_name, is_renamed
from .._planning.questions import HAS_CINDER
from .._planning.request import InstanceSpec, Request

# By the field of a port that needs it.
_EXTENSIONS = {
    "security_groups": "security-group",
    "port_security_enabled": "port-security",
    "allowed_address_pairs": "allowed-address-pairs",
    "vnic_type": "binding",
    "binding_profile": "binding",
    "dns_name": "dns-integration",
    "dns_domain": "dns-domain-ports",
    "extra_dhcp_opts": "extra_dhcp_opt",
    "qos_policy": "qos",
    "tags": TAGS_EXTENSION,
    "floating_ip": "router",
    "subports": "trunk",
}


class Resolver:
    def __init__(self, request: Request, state: CloudState, catalog: Catalog, problems: Problems) -> None:
        self._request, self._state, self._catalog, self._problems = request, state, catalog, problems
        mark = request.mark
        # What is managed and not declared here can be named too, unless this task prunes it.
        declared = request.managed_groups or ()
        self._groups = {group.cloud_name: group.name for group in declared if group.cloud_name}
        self._groups |= {group.name: group.name for group in declared}
        self._group_tags: dict[str, str] = {}
        if not request.prunes_shared or request.managed_groups is None:
            for group in state.marked(mark, SecurityGroup):
                name = declared_name(mark, group, declared)
                self._groups.setdefault(name, name)
                self._group_tags |= dict.fromkeys(group.name_tags, name)
        self._ports = {port.name or "" for port in request.managed_ports or ()}
        self._ports |= {port.name for port in state.marked(mark, Port) if not request.prunes_port(port)}
        self._instance: str | None = None
        # By the identity of a list of ports that several new instances have from their defaults.
        self._resolved_ports: dict[int, tuple[PortSpec, ...]] = {}

    def resolve(self) -> Request:
        request = self._request
        groups = request.managed_groups and tuple(
            replace(group, rules=self._rules(group.rules, f"managed_security_groups[{index}].rules"))
            for index, group in enumerate(request.managed_groups)
        )
        if groups:
            self._need("managed_security_groups", "security_groups")
        managed_ports = request.managed_ports and tuple(map(self._port, request.managed_ports))
        self._refuse_forward_pairs(managed_ports or ())
        instances = request.instances and tuple(map(self._resolve_instance, request.instances))
        resolved = replace(request, managed_groups=groups, managed_ports=managed_ports, instances=instances)
        self._refuse_double_claims(resolved)
        return resolved

    def _resolve_instance(self, instance: InstanceSpec) -> InstanceSpec:
        self._instance = instance.name
        if instance.security_groups or instance.security_group_rules is not None:
            self._need("security_groups", "security_groups")
        if instance.all_volumes and not self._catalog.facts[HAS_CINDER]:
            self._problems.add(instance.name, f"{instance.all_volumes[0].option}: the cloud has no Cinder")
            instance = replace(instance, boot_volume=None, volumes=None)
        return replace(
            instance,
            wiring=self._request.mark.fingerprint(*map(_wiring, instance.ports)),
            ports=self._ports_of(instance),
            security_groups=self._group_list(instance.security_groups, "security_groups"),
            security_group_rules=self._rules(instance.security_group_rules, "security_group_rules"),
            boot_volume=instance.boot_volume and self._volume(instance.boot_volume),
            volumes=instance.volumes and tuple(map(self._volume, instance.volumes)),
        )

    def _ports_of(self, instance: InstanceSpec) -> tuple[PortSpec, ...]:
        """Names mean the same to every instance that has nothing yet."""
        is_new = not self._state.everything(self._request.mark.of(instance.name))
        if is_new and (known := self._resolved_ports.get(id(instance.ports))):
            return known
        ports = tuple(map(self._port, instance.ports))
        if is_new and not (self._problems.of(instance.name) or any(port.existing for port in ports)):
            self._resolved_ports[id(instance.ports)] = ports
        return ports

    @property
    def _in_use(self) -> set[str]:
        """The IDs of what the instance, or what is shared, refers to now."""
        seen, mark = self._state, self._request.mark.of(self._instance)
        ids = {key for server in seen.marked(mark, Server) for key in server.manifest.ports}
        for port in seen.marked(mark, Port):
            ids.update(port.place_ids)
        ids.update(address.network_id for address in seen.marked(mark, FloatingIp))
        return ids.union(r.remote_group_id or "" for group in seen.marked(mark, SecurityGroup) for r in group.rules)

    def _need(self, option: str, feature: str) -> bool:
        if not (supported := self._catalog.supports(extension := _EXTENSIONS.get(feature, feature))):
            self._problems.add(
                self._instance, f"{option}: needs the Neutron extension {extension}, which this cloud lacks"
            )
        return supported

    def _group(self, reference: str, option: str) -> str:
        mark = self._request.mark
        if name := self._groups.get(reference) or self._group_tags.get(mark.name_tag(mark.group_name(reference))):
            with self._problems.blaming(self._instance, option):
                return self._managed_or_namesake(reference, name)
            return reference
        # An instance's own group answers to the instance's name, so that its rules can name it before it exists.
        if reference == self._instance and option == "security_group_rules":
            return OWN_GROUP
        with self._problems.blaming(self._instance, option):
            group = self._catalog.group(reference)
            name = declared_name(mark, group, self._request.managed_groups or ())
            return (
                managed_ref(SecurityGroup, self._groups[name])
                if group.mark == mark and name in self._groups
                else group.id
            )
        return reference

    def _managed_or_namesake(self, reference: str, name: str) -> str:
        """A managed group that this task does not declare has no better right to its name than any other."""
        mark, declared = self._request.mark, self._request.managed_groups or ()
        others = [group for group in self._catalog.groups_called(reference) if group.mark != mark]
        if others and not any(group.name == name for group in declared):
            ours = (g for g in self._state.marked(mark, SecurityGroup) if declared_name(mark, g, ()) == name)
            meant = the_one_in_use(reference, [*islice(ours, 1), *others], self._in_use)
            if meant in others:
                self._catalog.names[meant.id] = meant.name
                return meant.id
        return managed_ref(SecurityGroup, name)

    def _group_list(self, references: tuple[str, ...] | None, option: str) -> tuple[str, ...] | None:
        return references and tuple(dict.fromkeys(self._group(reference, option) for reference in references))

    def _rules(self, rules: tuple[Rule, ...] | None, option: str) -> tuple[Rule, ...] | None:
        return rules and tuple(self._rule(rule, option) for rule in rules)

    def _rule(self, rule: Rule, option: str) -> Rule:
        if rule.remote_address_group_id and self._need(option, "security-groups-remote-address-group"):
            with self._problems.blaming(self._instance, option):
                return replace(
                    rule, remote_address_group_id=self._catalog.address_group(rule.remote_address_group_id).id
                )
        return (
            replace(rule, remote_group_id=self._group(rule.remote_group_id, option)) if rule.remote_group_id else rule
        )

    def _port(self, port: PortSpec) -> PortSpec:
        for feature in _EXTENSIONS:
            value = getattr(port, feature)
            asked = value is not None if feature in {"subports", "port_security_enabled"} else value
            if asked and not self._need(f"{port.ref}.{feature.replace('subports', 'trunk')}", feature):
                return port
        # Without the extension there is nothing to clear.
        if not self._catalog.supports("dns-integration"):
            port = replace(port, dns_name=None)
        if not self._catalog.supports("dns-domain-ports"):
            port = replace(port, dns_domain=None)
        if not self._catalog.supports("qos"):
            port = replace(port, qos_policy=None)
        blaming, instance = self._problems.blaming, self._instance
        with blaming(instance, f"{port.ref}.existing"):
            port = replace(port, existing=port.existing and self._existing_port(port.existing))
        if not port.existing:
            port = self._addressed(port)
        with blaming(instance, f"{port.ref}.allowed_address_pairs"):
            pairs = (replace(p, port=p.port and self._named_port(p.port)) for p in port.allowed_address_pairs or ())
            port = replace(port, allowed_address_pairs=port.allowed_address_pairs and tuple(pairs))
        with blaming(instance, f"{port.ref}.qos_policy"):
            port = replace(port, qos_policy=port.qos_policy and self._catalog.qos_policy(port.qos_policy).id)
        with blaming(instance, f"{port.ref}.floating_ip"):
            port = replace(
                port,
                floating_ip=port.floating_ip and self._floating_ip(port.floating_ip),
                more_floating_ips=tuple(map(self._floating_ip, port.more_floating_ips)),
            )
        return replace(
            port,
            security_groups=self._group_list(port.security_groups, f"{port.ref}.security_groups"),
            subports=port.subports and tuple(map(self._port, port.subports)),
        )

    def _addressed(self, port: PortSpec) -> PortSpec:
        network = None
        with self._problems.blaming(self._instance, f"{port.ref}.network"):
            network = self._catalog.network(port.network, self._in_use) if port.network else None
        if port.network and not network:
            return port
        with self._problems.blaming(self._instance, f"{port.ref}.subnet"):
            if not network:
                first = next(fixed.subnet for fixed in port.fixed_ips or () if fixed.subnet)
                network = self._catalog.network(self._catalog.subnet(first, None, self._in_use).network_id)
            fixed_ips = port.fixed_ips and tuple(self._fixed_ip(fixed, network, port) for fixed in port.fixed_ips)
            v6 = {subnet.id for subnet in self._catalog.subnets_of(network.id) if subnet.is_ipv6}
            if port.floating_ip and fixed_ips is not None and all(fixed.subnet in v6 for fixed in fixed_ips):
                raise Unusable("a floating IP needs an IPv4 address on the port")
            return replace(port, network=network.id, fixed_ips=fixed_ips, typed_network=port.network or "")
        return port

    def _fixed_ip(self, fixed: FixedIpSpec, network: Network, port: PortSpec) -> FixedIpSpec:
        subnets = self._catalog.subnets_of(network.id)
        if fixed.subnet:
            subnets = [self._catalog.subnet(fixed.subnet, network)]
            if subnets[0].network_id != network.id:
                raise Unusable(f"subnet {fixed.subnet!r} is not on network {network.name!r}")
        if fixed.ip_address and network.id not in self._catalog.unresolved:
            address = ip_address(fixed.ip_address)
            holding = [subnet for subnet in subnets if not subnet.cidr or address in ip_network(subnet.cidr)]
            if not holding:
                ranges = ", ".join(f"{subnet.name or subnet.id} ({subnet.cidr})" for subnet in subnets) or "any subnet"
                self._problems.add(self._instance, f"{port.ref}.ip_address: {address} is outside {ranges}")
            elif holding[0].automatic:
                self._problems.add(self._instance, f"{port.ref}.ip_address: {address} is in a subnet that uses SLAAC")
            subnets = holding
        return replace(fixed, subnet=subnets[0].id) if subnets else fixed

    def _observed(self, kind: type[R], reference: str) -> R:
        noun = noun_of(kind.kind)
        everything = partial(self._state.all, kind)
        return self._catalog.find(noun, reference, self._state.called(kind, reference), kind, everything)

    def _named_port(self, reference: str) -> str:
        if reference in self._ports:
            return managed_ref(Port, reference)
        port = self._observed(Port, reference)
        if port.mark != self._request.mark or self._has_the_name_of_another(port):
            return port.id
        if port.name not in self._ports:
            raise Unusable(f"{port} is a managed port that this task prunes")
        return managed_ref(Port, port.name)

    def _has_the_name_of_another(self, port: Port) -> bool:
        mark = self._request.mark
        return is_renamed(mark, port, port.name) and len(self._state.called(Port, port.name)) > 1

    def _existing_port(self, reference: str) -> str:
        namesakes = self._state.called(Port, reference)
        others = [port for port in namesakes if port.mark != self._request.mark]
        if 0 < len(others) < len(namesakes) and all(p.name != reference for p in self._request.managed_ports or ()):
            reference = the_one_in_use(reference, namesakes, self._in_use).id
        resolved = self._named_port(reference)
        if port := self._state.get(Port, resolved):
            self._refuse_lending(port)
        managed_ports: list[Port | PortSpec] = [
            *(self._request.managed_ports or ()),
            *self._state.marked(self._request.mark, Port),
        ]
        if owner := next(
            (p.part_of for p in managed_ports if p.part_of and managed_ref(Port, p.name) == resolved), None
        ):
            raise Unusable(f"{reference!r} is the port of a {noun_of(owner)}")
        for managed in self._request.managed_ports or ():
            if managed_ref(Port, managed.name) == resolved and managed.dns_name not in {None, "", self._instance}:
                raise Unusable("Nova takes no port whose dns_name differs from the instance's name")
        return resolved

    def _floating_ip(self, wanted: FloatingIpSpec) -> FloatingIpSpec:
        network = self._catalog.network(wanted.network, self._in_use) if wanted.network else None
        subnet = self._catalog.pool_subnet(wanted.subnet, network) if wanted.subnet else None
        if subnet and network and subnet.network_id != network.id:
            raise Unusable(f"subnet {wanted.subnet!r} is not on network {network.name!r}")
        if subnet and not network:
            network = self._catalog.network(subnet.network_id)
        if network and not network.external:
            raise Unusable(f"network {network.name!r} is not external")
        if not wanted.address:
            return replace(wanted, network=network.id if network else None, subnet=subnet.id if subnet else None)
        address = self._observed(FloatingIp, wanted.address)
        if network and address.network_id not in {"", network.id}:
            raise Unusable(f"{address.name} is not from network {network.name!r}")
        if address.mark and address.mark != Mark(self._request.mark.deployment, self._instance):
            raise Unusable(f"{address} is marked {str(address.mark)!r}, and would go with its owner")
        return FloatingIpSpec(address=address.id, fixed_ip_address=wanted.fixed_ip_address)

    def _volume(self, volume: VolumeSpec) -> VolumeSpec:
        if volume.existing:
            with self._problems.blaming(self._instance, f"{volume.option}.existing"):
                found = self._observed(Volume, volume.existing)
                if not found.keep:
                    self._refuse_lending(found)
                return replace(volume, existing=found.id)
        return volume

    @staticmethod
    def _refuse_lending(resource: Resource) -> None:
        if resource.mark and resource.mark.instance:
            raise Unusable(f"{resource} belongs to instance {resource.mark.instance}, and would go with it")

    def _refuse_forward_pairs(self, managed_ports: tuple[PortSpec, ...]) -> None:
        later = {managed_ref(Port, port.name) for port in managed_ports}
        for port in managed_ports:
            for pair in port.allowed_address_pairs or ():
                if pair.port in later:
                    self._problems.add(None, f"{port.ref}.allowed_address_pairs: declare {pair.port} before this port")
            later.discard(managed_ref(Port, port.name))

    def _refuse_double_claims(self, request: Request) -> None:
        claims: dict[tuple[str, str | None], list[tuple[str | None, str]]] = defaultdict(list)
        for owner, option, thing, network in self._claims(request):
            claims[thing, network].append((owner, option))
        for (thing, _), claimants in claims.items():
            for owner, option in claimants if len(claimants) > 1 else ():
                self._problems.add(owner, f"{option}: {thing} is given {len(claimants)} times, and can serve only one")

    def _claims(self, request: Request) -> Iterator[tuple[str | None, str, str, str | None]]:
        def label(reference: str) -> str:
            return f"{self._catalog.names[reference]} ({reference})" if reference in self._catalog.names else reference

        ports: list[tuple[str | None, PortSpec]] = [(None, port) for port in request.managed_ports or ()]
        for instance in request.instances or ():
            ports += [(instance.name, port) for port in instance.all_ports]
            for volume in instance.all_volumes:
                if (found := self._state.get(Volume, volume.existing)) and not found.multiattach:
                    yield instance.name, volume.option, str(found), None
        for owner, port in ports:
            if port.existing:
                yield owner, f"{port.ref}.existing", label(port.existing), None
            for address in filter(None, (wanted.address for wanted in port.floating_ips)):
                yield owner, f"{port.ref}.floating_ip", label(address), None
            if port.mac_address and port.segmentation_id is None:
                yield owner, f"{port.ref}.mac_address", port.mac_address, port.network
            for fixed in port.fixed_ips or ():
                if fixed.ip_address:
                    yield owner, f"{port.ref}.ip_address", fixed.ip_address, port.network


def _wiring(port: PortSpec) -> list[object]:
    """All that decides which port and addresses a declaration gets, as it was typed."""
    addresses = [(fixed.subnet, fixed.ip_address) for fixed in port.fixed_ips or ()]
    pool = port.floating_ip and (port.floating_ip.network, port.floating_ip.subnet, port.floating_ip.address)
    more = [(wanted.network, wanted.subnet, wanted.address) for wanted in port.more_floating_ips]
    return [
        port.existing,
        port.name,
        port.network,
        port.mac_address,
        addresses,
        pool,
        sorted(port.ignore_changes),
        *more,
    ]
