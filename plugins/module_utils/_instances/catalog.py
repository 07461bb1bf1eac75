"""What options refer to by name. Each table is read once, for the whole fleet, and only when it is needed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from .._cloud.client import Cloud
from .._cloud.records import Flavor, Named, Network, Port, Resource, Rule, SecurityGroup, Subnet
from .._errors import CloudError
from .._inputs import did_you_mean
from .._naming import N, Unusable, one
from .._parallel import Once, together
from .spec import GroupSpec, InstanceSpec, Request

_ROUTER_OWNERS = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
]


class Catalog:
    def __init__(self, cloud: Cloud, request: Request, *, tolerant: bool = False) -> None:
        """When `tolerant`, a name that does not exist yet is noted in `unresolved`, and stands for itself."""
        self._cloud = cloud
        self._tolerant = tolerant
        self._ports = request.all_ports
        self._request = request
        self.unresolved: dict[str, None] = {}
        # Names by ID, for results and diffs.
        self.names: dict[str, str] = {}
        self._named_subnets = Once(self._read_named_subnets)
        self._networks = Once(self._read_networks)
        self._subnets = Once(self._read_subnets)
        self._groups = Once(self._read_groups)
        self._default_groups = Once(lambda: cloud.neutron.groups.owned(name="default"))
        policies = {port.qos_policy for port in self._ports if port.qos_policy}
        self._qos_policies = Once(lambda: cloud.neutron.qos_policies.called(policies) if policies else [])
        self._flavors = Once(cloud.nova.flavors)
        self._key_pairs = Once(cloud.nova.key_pairs)
        self._server_groups = Once(cloud.nova.server_groups)
        self._zones = Once(cloud.nova.zones)
        self._volume_types = Once(cloud.cinder.types)
        images = {instance.image for instance in request.instances or () if instance.image}
        self._images = {image: Once(partial(cloud.glance.images_called, image)) for image in images}
        self.default_rules: Callable[[], list[Rule]] = Once(cloud.neutron.default_rules)
        self.supports = cloud.neutron.supports
        self._routers = Once(cloud.neutron.routers.visible)
        self._router_ports = cache(self._read_router_ports)
        # Read only to suggest a name.
        self._all_images, self._all_networks = Once(cloud.glance.images), Once(cloud.neutron.networks.visible)
        self._all_subnets, self._all_groups = Once(cloud.neutron.subnets.visible), Once(cloud.neutron.groups.owned)

    def prefetch(self) -> None:
        tables: list[Callable[[], Any]] = [self._subnets, self._groups, self._qos_policies]
        instances = self._request.instances or ()
        if self._request.managed_groups or any(spec.security_group_rules is not None for spec in instances):
            tables.append(self.default_rules)
        together(*tables)

    def prefetch_boot(self, instances: Sequence[InstanceSpec]) -> None:
        """Side by side, what planning would otherwise ask for one after the other."""
        tables: set[Callable[[], Any]] = {self._images[instance.image] for instance in instances if instance.image}
        for option, table in (
            ("flavor", self._flavors),
            ("key_name", self._key_pairs),
            ("server_group", self._server_groups),
            ("availability_zone", self._zones),
        ):
            if any(getattr(instance, option) for instance in instances):
                tables.add(table)
        together(*tables)

    def find(
        self,
        noun: str,
        reference: str,
        candidates: Sequence[N],
        stand_in: Callable[..., N],
        others: Callable[[], Sequence[Named | Resource]] = list,
    ) -> N:
        """`others` are searched, beside the candidates, only for a name to suggest."""
        found = one(noun, reference, candidates)
        if found is None:
            if not self._tolerant:
                known: list[Named | Resource] = [*candidates]
                with suppress(CloudError):
                    known += others()
                hint = did_you_mean(reference, {item.name for item in known if getattr(item, "usable", True)})
                raise Unusable(f"there is no {noun} {reference!r} that this project can use{hint}")
            self.unresolved[reference] = None
            found = stand_in(id=reference, name=reference)
        self.names[found.id] = found.name or found.id
        return found

    def network(self, reference: str) -> Network:
        return self.find("network", reference, self._networks(), partial(Network, external=True), self._all_networks)

    def subnet(self, reference: str, network: Network | None) -> Subnet:
        usable = {known.id for known in self._networks() if known.usable or known == network}
        candidates = [s for s in self._named_subnets() if s.network_id in usable or s.id == reference]
        on_network = [subnet for subnet in candidates if network and subnet.network_id == network.id]
        stand_in = partial(Subnet, network_id=network.id if network else reference, cidr="")
        candidates = on_network if one("subnet", reference, on_network) else candidates
        return self.find("subnet", reference, candidates, stand_in, self._all_subnets)

    def subnets_of(self, network_id: str) -> list[Subnet]:
        return [subnet for subnet in self._subnets() if subnet.network_id == network_id]

    def group(self, reference: str) -> SecurityGroup:
        groups, project_id = self._groups(), self._cloud.project_id
        own = [group for group in groups if group.project_id == project_id]
        others = [group for group in groups if group.shared or group.id == reference]
        candidates = own if one("security group", reference, own) else others
        return self.find("security group", reference, candidates, SecurityGroup, self._groups_by_any_name)

    def _groups_by_any_name(self) -> list[Named | Resource]:
        return [*self._all_groups(), *(Named(id="", name=group.name) for group in self._request.managed_groups or ())]

    def default_group(self) -> SecurityGroup:
        return self.find("security group", "default", self._default_groups(), SecurityGroup)

    def qos_policy(self, reference: str) -> Named:
        return self.find("QoS policy", reference, self._qos_policies(), Named)

    def image(self, reference: str) -> Named:
        return self.find("image", reference, self._images[reference](), Named, self._all_images)

    def flavor(self, reference: str) -> Flavor:
        return self.find("flavor", reference, self._flavors(), Flavor)

    def key_pair(self, reference: str) -> Named:
        return self.find("key pair", reference, self._key_pairs(), Named)

    def server_group(self, reference: str) -> Named:
        return self.find("server group", reference, self._server_groups(), Named)

    def zone(self, reference: str) -> Named:
        return self.find("availability zone", reference, self._zones(), Named)

    def volume_type(self, reference: str) -> Named:
        return self.find("volume type", reference, self._volume_types(), Named)

    def lacks_route(self, network_id: str, subnet_ids: Collection[str], external_id: str) -> bool:
        """Whether it is certain that no router joins them. Other projects' routers cannot be seen."""
        if self._tolerant or not network_id or (interfaces := self._router_ports(network_id)) is None:
            return False
        unjoined = {router.id for router in self._routers() if external_id not in router.external_network_ids}
        nearby = (p for p in interfaces if not subnet_ids or any(f.subnet_id in subnet_ids for f in p.fixed_ips))
        return all(port.device_id in unjoined for port in nearby)

    def _read_router_ports(self, network_id: str) -> list[Port] | None:
        """Only a network's owner sees all of its ports."""
        neutron = self._cloud.neutron
        networks = [n for n in self._networks() if n.id == network_id] or neutron.networks.visible(id=[network_id])
        if not any(network.project_id == neutron.project_id for network in networks):
            return None
        return neutron.ports.visible(network_id=network_id, device_owner=_ROUTER_OWNERS)

    @property
    def has_tags(self) -> bool:
        return self.supports("standard-attr-tag") or self.supports("tag-ext")

    @property
    def has_volumes(self) -> bool:
        return self._cloud.cinder.available

    def _read_named_subnets(self) -> list[Subnet]:
        references = {fixed.subnet for port in self._ports for fixed in port.fixed_ips or () if fixed.subnet}
        return self._cloud.neutron.subnets.called(references)

    def _read_networks(self) -> list[Network]:
        references = {port.network for port in self._ports}
        references |= {port.floating_ip.network for port in self._ports if port.floating_ip}
        networks = self._cloud.neutron.networks.called([reference for reference in references if reference])
        implied = {subnet.network_id for subnet in self._named_subnets()} - {network.id for network in networks}
        return networks + self._cloud.neutron.networks.visible(id=sorted(implied))

    def _read_subnets(self) -> list[Subnet]:
        networks = self._networks()
        if all(port.fixed_ips is None for port in self._ports):
            return []
        return self._cloud.neutron.subnets.visible(network_id=[network.id for network in networks])

    def _read_groups(self) -> list[SecurityGroup]:
        instances = self._request.instances or ()
        managed: Sequence[GroupSpec] = self._request.managed_groups or ()
        lists = [owner.security_groups for owner in instances] + [port.security_groups for port in self._ports]
        rules = {*(instance.security_group_rules for instance in instances), *(group.rules for group in managed)}
        references = {name for names in lists for name in names or ()}
        references |= {rule.remote_group_id for some in rules for rule in some or () if rule.remote_group_id}
        return self._cloud.neutron.groups.called(references - {group.name for group in managed})
