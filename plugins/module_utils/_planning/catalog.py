"""What options refer to by name. One question covers a table for the whole fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from .._base.errors import Unusable
from .._base.words import did_you_mean
from .._engine.facts import Facts, Question
from .._kinds.key_pair.record import KeyPair, key_pair_name
from .._kinds.network.record import Network, Subnet, SubnetPool
from .._kinds.router.record import Router
from .._kinds.security_group.record import SecurityGroup
from .._kinds.server.record import Flavor, Image
from .._kinds.server_group.record import ServerGroup, server_group_name
from .._kinds.volume.record import VolumeType
from .._model.naming import N, SharedSpec, managed_ref, one, the_one_in_use
from .._model.resource import Named, R, Resource, is_uuid
from . import questions as ask
from .request import InstanceSpec, Request

TAGS_EXTENSION = "standard-attr-tag"


class Catalog:
    """Resolves the names in a declaration, by what the task declares and by what the cloud has."""

    def __init__(self, facts: Facts, request: Request, *, tolerant: bool = False) -> None:
        """When `tolerant`, a name that does not exist yet is noted in `unresolved`, and stands for itself."""
        self.facts = facts
        self._tolerant = tolerant
        self._request = request
        ports = request.all_ports
        self._needs_subnets = bool(request.publishers) or any(p.fixed_ips is not None or p.part_of for p in ports)
        self.unresolved: dict[str, None] = {}
        # Names by ID, for results and plans.
        self.names: dict[str, str] = {}
        pools = (wanted.network for port in ports for wanted in port.floating_ips)
        routers = request.managed_routers or ()
        networks = _given([*(port.network for port in ports), *pools, *(router.external_network for router in routers)])
        self._named_networks = ask.NETWORKS.about(self._with_managed(networks, request.managed_networks or ()))
        addresses: list[Any] = [wanted for port in ports for wanted in (*(port.fixed_ips or ()), *port.floating_ips)]
        subnets = _given(
            [*(wanted.subnet for wanted in addresses), *(name for r in routers for name in r.subnets or ())]
        )
        self._named_subnets = ask.SUBNETS.about(self._with_managed(subnets, request.managed_subnets))
        # What the task declares, as its plan will leave it: by kind, and by each name that leads to it.
        self._provided: dict[tuple[type, str], Any] = {}
        self._declared: set[tuple[type, str]] = set()
        # By the ID of a subnet and by that of its network, the external networks that a declared router gives it.
        self._joins: dict[str, set[str]] = defaultdict(set)
        self._qos_policies = ask.QOS_POLICIES.about(_given(port.qos_policy for port in ports))
        self._groups = ask.GROUPS.about(_group_references(request))
        self._address_groups = ask.ADDRESS_GROUPS.about(_given(r.remote_address_group_id for r in request.all_rules))

    def _with_managed(self, references: frozenset[str], declared: Iterable[SharedSpec]) -> frozenset[str]:
        """Another task of the deployment may have made what a name means."""
        others = references - {spec.name for spec in declared}
        return others | {self._request.mark.group_name(name) for name in others if not is_uuid(name)}

    def provide(self, record: Resource, *references: str) -> None:
        """Its name in the cloud leads to it too, unless another is declared under that name."""
        self._provided |= {(type(record), reference): record for reference in (record.id, *references)}
        self._declared.update((type(record), reference) for reference in references)
        if references and record.editable and (type(record), record.name) not in self._declared:
            self._provided[type(record), record.name] = record
        self.names[record.id] = record.name or record.id

    def provided(self, kind: type[R], reference: str) -> R | None:
        return self._provided.get((kind, reference))

    def all_provided(self, kind: type[R]) -> list[R]:
        return [found for (of_kind, _), found in list(self._provided.items()) if of_kind is kind]

    def join(self, subnet: Subnet, router: Router) -> None:
        for key in (subnet.id, subnet.network_id):
            self._joins[key].update(router.external_network_ids)

    def _managed(
        self,
        kind: type[R],
        reference: str,
        cloud_name: str,
        candidates: Callable[[], Sequence[R]],
        in_use: Collection[str] = (),
    ) -> R | None:
        """What the task declares comes before anything else of that name. What another task has made does not."""
        found: R | None = self._provided.get((kind, reference))
        listed = [] if found else candidates()
        ours = (r for r in listed if getattr(r, "mark", None) == self._request.mark and r.name == cloud_name)
        if managed := next((r for r in ours if r.project_id == self.facts.project_id), None):
            others = [r for r in listed if r.name == reference and getattr(r, "usable", True)]
            found = the_one_in_use(reference, [managed, *others], in_use)
        if found:
            self.names[found.id] = found.name
        return found

    def ask_ahead(self) -> None:
        """Together, what planning would otherwise ask one after the other."""
        request = self._request
        has_rules = request.managed_groups or any(s.security_group_rules is not None for s in request.instances or ())
        named = (self._named_networks, self._named_subnets, self._qos_policies, self._groups, self._address_groups)
        self.facts.require(ask.EXTENSIONS, *named, *([ask.DEFAULT_RULES] if has_rules else []))
        self.subnets_of("")

    def ask_ahead_of_boot(self, instances: Sequence[InstanceSpec]) -> None:
        tables: dict[str, Question[Any]] = {
            "flavor": ask.FLAVORS,
            "key_name": ask.KEY_PAIRS,
            "server_group": ask.SERVER_GROUPS,
            "availability_zone": ask.ZONES,
        }
        declared = {None, "", *(spec.name for specs in self._request.shared.values() for spec in specs)}
        self.facts.require(
            *(ask.IMAGES.about(spec.image) for spec in instances if spec.image),
            *(table for option, table in tables.items() if {getattr(spec, option) for spec in instances} - declared),
        )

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
                known: list[Named | Resource] = [*candidates, *others()]
                hint = did_you_mean(reference, {item.name for item in known if getattr(item, "usable", True)})
                raise Unusable(f"there is no {noun} {reference!r} that this project can use{hint}")
            self.unresolved[reference] = None
            found = stand_in(id=reference, name=reference)
        self.names[found.id] = found.name or found.id
        return found

    def network(self, reference: str, in_use: Collection[str] = ()) -> Network:
        name = self._request.mark.group_name(reference)
        return self._managed(Network, reference, name, lambda: self._networks, in_use) or self.find(
            "network", reference, self._networks, partial(Network, external=True), partial(self._all, "network")
        )

    def subnet(self, reference: str, network: Network | None, in_use: Collection[str] = ()) -> Subnet:
        name = self._request.mark.group_name(reference)

        def possible() -> list[Subnet]:
            return [s for s in self.facts[self._named_subnets] if not network or s.network_id == network.id]

        if managed := self._managed(Subnet, reference, name, possible, in_use):
            return managed
        usable = {known.id for known in self._networks if known.usable or known == network}
        candidates = [s for s in self.facts[self._named_subnets] if s.network_id in usable or s.id == reference]
        on_network = [subnet for subnet in candidates if network and subnet.network_id == network.id]
        stand_in = partial(Subnet, network_id=network.id if network else reference, cidr="")
        candidates = on_network if one("subnet", reference, on_network) else candidates
        return self.find("subnet", reference, candidates, stand_in, partial(self._all, "subnet"))

    def pool_subnet(self, reference: str, network: Network | None) -> Subnet:
        """Policy often hides an external network's subnets, and then an ID is taken on trust."""
        if network and is_uuid(reference) and not one("subnet", reference, self.facts[self._named_subnets]):
            return Subnet(id=reference, name=reference, network_id=network.id, cidr="")
        return self.subnet(reference, network)

    def subnets_of(self, network_id: str) -> list[Subnet]:
        return list(
            {s.id: s for s in (*self._subnets, *self.all_provided(Subnet)) if s.network_id == network_id}.values()
        )

    def subnet_pool(self, reference: str) -> SubnetPool:
        return self.find(
            "subnet pool", reference, self.facts[ask.SUBNET_POOLS.about(frozenset([reference]))], SubnetPool
        )

    def group(self, reference: str) -> SecurityGroup:
        groups, project_id = self.facts[self._groups], self.facts.project_id
        own = [group for group in groups if group.project_id == project_id]
        others = [group for group in groups if group.shared or group.id == reference]
        candidates = own if one("security group", reference, own) else others
        return self.find("security group", reference, candidates, SecurityGroup, self._groups_by_any_name)

    def groups_called(self, name: str) -> list[SecurityGroup]:
        groups = self.facts[self._groups]
        return [g for g in groups if g.name == name and (g.shared or g.project_id == self.facts.project_id)]

    def _groups_by_any_name(self) -> list[Named | Resource]:
        return [
            *self._all("security group"),
            *(Named(id="", name=group.name) for group in self._request.managed_groups or ()),
        ]

    def default_group(self) -> SecurityGroup:
        return self.find("security group", "default", self.facts[ask.DEFAULT_GROUPS], SecurityGroup)

    def qos_policy(self, reference: str) -> Named:
        return self.find("QoS policy", reference, self.facts[self._qos_policies], Named)

    def address_group(self, reference: str) -> Named:
        return self.find("address group", reference, self.facts[self._address_groups], Named)

    def image(self, reference: str) -> Image:
        return self.find(
            "image", reference, self.facts[ask.IMAGES.about(reference)], Image, partial(self._all, "image")
        )

    def flavor(self, reference: str) -> Flavor:
        return self.find("flavor", reference, self.facts[ask.FLAVORS], Flavor)

    def key_pair(self, reference: str) -> KeyPair:
        managed = self._managed(KeyPair, reference, self.key_names(reference)[0], lambda: self.facts[ask.KEY_PAIRS])
        return managed or self.find("key pair", reference, self.facts[ask.KEY_PAIRS], KeyPair)

    def key_names(self, reference: str) -> list[str]:
        """What a server's key may be called if it is the one that is meant. The managed one's name comes first."""
        others = [] if (KeyPair, reference) in self._provided else [reference, reference.lower()]
        return [key_pair_name(self._request.mark, reference, self.facts.project_id), *others]

    def server_group(self, reference: str) -> ServerGroup:
        name = server_group_name(self._request.mark, reference)
        managed = self._managed(ServerGroup, reference, name, lambda: self.facts[ask.SERVER_GROUPS])
        return managed or self.find("server group", reference, self.facts[ask.SERVER_GROUPS], ServerGroup)

    def known_server_group(self, group_id: str) -> ServerGroup | None:
        found = self.provided(ServerGroup, group_id)
        return found or next((group for group in self.facts[ask.SERVER_GROUPS] if group.id == group_id), None)

    def zone(self, reference: str) -> Named:
        return self.find("availability zone", reference, self.facts[ask.ZONES], Named)

    def volume_type(self, reference: str) -> VolumeType:
        return self.find("volume type", reference, self.facts[ask.VOLUME_TYPES], VolumeType)

    def lacks_route(self, network_id: str, subnet_ids: Collection[str], external_id: str) -> bool:
        """Whether it is certain that no router joins them. Other projects' routers cannot be seen."""
        if any(external_id in self._joins.get(key, ()) for key in subnet_ids or [network_id]):
            return False
        if network_id.startswith(managed_ref(Network, "")):
            return True
        # Only a network's owner sees all of its ports.
        if self._tolerant or not network_id or not self.owns_network(network_id):
            return False
        interfaces = self.facts[ask.ROUTER_PORTS.about(network_id)]
        unjoined = {router.id for router in self.facts[ask.ROUTERS] if external_id not in router.external_network_ids}
        nearby = (p for p in interfaces if not subnet_ids or any(f.subnet_id in subnet_ids for f in p.fixed_ips))
        return all(port.device_id in unjoined for port in nearby)

    def owns_network(self, network_id: str) -> bool:
        if network_id.startswith(managed_ref(Network, "")):
            return True
        networks = [network for network in self._networks if network.id == network_id]
        networks = networks or self.facts[ask.NETWORKS.about(frozenset([network_id]))]
        return any(network.project_id == self.facts.project_id for network in networks)

    def supports(self, extension: str) -> bool:
        """That of tags has had another alias."""
        offered = self.facts[ask.EXTENSIONS]
        return extension in offered or (extension == TAGS_EXTENSION and "tag-ext" in offered)

    @property
    def has_tags(self) -> bool:
        return self.supports(TAGS_EXTENSION)

    @property
    def is_ovn(self) -> bool:
        """Any other driver that is new enough to share groups announces the filter for them."""
        return self.supports("rbac-security-groups") and not self.supports("port-security-groups-filtering")

    def learn_name(self, noun: str, resource_id: str) -> None:
        """Of something that no option names."""
        if resource_id not in self.names and is_uuid(resource_id):
            self.names |= {item.id: item.name for item in self._all(noun) if item.id == resource_id and item.name}

    def _all(self, noun: str) -> Sequence[Named | Resource]:
        return self.facts[ask.ALL_NAMES.about(noun)]

    @cached_property
    def _networks(self) -> list[Network]:
        named = self.facts[self._named_networks]
        implied = {subnet.network_id for subnet in self.facts[self._named_subnets]} - {network.id for network in named}
        return named + self.facts[ask.NETWORKS.about(frozenset(implied))]

    @property
    def _subnets(self) -> list[Subnet]:
        ids = frozenset(network.id for network in self._networks)
        return self.facts[ask.SUBNETS_OF.about(ids)] if self._needs_subnets else []


def _given(references: Iterable[str | None]) -> frozenset[str]:
    return frozenset(filter(None, references))


def _group_references(request: Request) -> frozenset[str]:
    instances, managed = request.instances or (), request.managed_groups or ()
    lists = [spec.security_groups for spec in instances] + [port.security_groups for port in request.all_ports]
    references = _given(name for names in lists for name in names or ())
    references |= _given(rule.remote_group_id for rule in request.all_rules)
    return references - {group.name for group in managed}
