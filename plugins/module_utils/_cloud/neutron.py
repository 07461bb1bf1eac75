"""Neutron: ports, floating IPs, trunks, security groups, and what they refer to."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, fields
from sys import intern
from typing import Any, Generic, TypeVar

from .._base.errors import CloudError
from .._base.parallel import Once
from .._base.polling import despite_lag
from .._kinds.floating_ip.record import FloatingIp
from .._kinds.network.record import Network, Subnet, SubnetPool
from .._kinds.port.record import AddressPair, DhcpOption, FixedIp, Port
from .._kinds.router.record import Interface, Route, Router
from .._kinds.security_group.record import Rule, SecurityGroup
from .._kinds.trunk.record import Subport, Trunk
from .._model.connection import Project
from .._model.marks import NAME_TAG, Mark
from .._model.resource import Json, Named, Quota, is_uuid, timestamp
from .service import Service, segment
from .transport import Transport

R = TypeVar("R")

REQUIRED_EXTENSIONS = ("standard-attr-description", "standard-attr-timestamp")
RULES_PER_REQUEST = 100
# Instances that are made side by side ask within about so long of each other.
_GATHERING_SECONDS = 0.2
MOST_IDS_IN_A_FILTER = 100
QUOTA_NAMES = {
    "port": "ports",
    "floatingip": "floating_ips",
    "security_group": "security_groups",
    "security_group_rule": "security_group_rules",
    "trunk": "trunks",
    "network": "networks",
    "subnet": "subnets",
    "router": "routers",
}
_SUBNET_SETTINGS = (
    *("cidr", "gateway_ip", "allocation_pools", "enable_dhcp", "dns_nameservers", "host_routes"),
    *("ipv6_address_mode", "ipv6_ra_mode", "subnetpool_id"),
)
_RULE_FIELDS = [known.name for known in fields(Rule)]
# Neutron checks its policy for each field of each port.
_JUDGED_PORT_FIELDS = (
    "id name project_id description tags created_at updated_at network_id device_id device_owner status mac_address "
    "fixed_ips security_groups allowed_address_pairs binding:vnic_type binding:host_id"
)
_PORT_FIELDS = (
    f"{_JUDGED_PORT_FIELDS} revision_number port_security_enabled qos_policy_id dns_name binding:profile "
    "ip_allocation dns_domain admin_state_up extra_dhcp_opts"
)


class Table(Generic[R]):
    """One kind of Neutron resource."""

    def __init__(
        self, neutron: Neutron, path: str, read: Callable[[Json], R], extension: str = "", only: str = ""
    ) -> None:
        self._neutron, self.path, self._read, self._extension = neutron, path, read, extension
        self._plural = path.rpartition("/")[2].replace("-", "_")
        self._singular = self._plural.removesuffix("s")
        self._fields = {"fields": only.split()} if only else {}
        # The last listing by marks, or of all that the project owns: when it began, its marks, and what it found.
        self._last: tuple[float, Collection[str] | None, list[R]] = (0, (), [])
        # An entry for each request to create one. Its thread will ask for twins next, and is worth waiting for.
        self._creating: list[None] = []

    def visible(self, **filters: Any) -> list[R]:
        """What the token can see, in any project. A cloud without the extension has none."""
        if self._extension and not self._neutron.supports(self._extension):
            return []
        try:
            listed = despite_lag(
                lambda: self._neutron.listing(self.path, self._plural, filters | self._fields),
                lambda found: self._neutron.just_made({*filters.get("id", ())} - {item["id"] for item in found}),
            )
        except CloudError as error:
            if error.status == 400:
                self._neutron.extensions()  # names a required extension, if its absence is the cause
            raise
        return [self._read(item) for item in listed]

    def owned(self, **filters: Any) -> list[R]:
        project_id = self._neutron.project_id
        if self._neutron.other and self is self._neutron.groups:
            # Neutron makes a default group for any project that such a listing names, even a deleted one.
            return [item for item in self.visible(**filters) if getattr(item, "project_id", "") == project_id]
        began, found = time.monotonic(), self.visible(project_id=project_id, **filters)
        if filters.keys() <= {"description"}:
            self._last = began, filters.get("description"), found
        return found

    def last_seen(self, marks: Collection[str]) -> list[R]:
        """Those with these marks. The last listing will do, if this client has written nothing since."""
        (began, asked, found), wanted = self._last, set(marks)
        if self._neutron.has_written_since(began) or not (asked is None or wanted.issubset(asked)):
            return self.owned(description=marks)
        return [item for item in found if str(getattr(item, "mark", None)) in wanted]

    def marked(self, mark: Mark) -> list[R]:
        """At least those with this mark. Instances that ask at the same time share a request."""
        read = self._neutron.shared_read(self, lambda marks: self.owned(description=sorted(marks)))
        return read(str(mark), _GATHERING_SECONDS if mark.instance and self._creating else 0)

    def called(self, references: Collection[str], **filters: Any) -> list[R]:
        """Those with one of these names or IDs, and perhaps more: a database may ignore case."""
        by_id = self.visible(id=[reference for reference in references if is_uuid(reference)], **filters)
        found = {getattr(item, "id", None) for item in by_id}
        return by_id + self.visible(name=[reference for reference in references if reference not in found], **filters)

    def create(self, body: Json) -> R:
        return self._read(self._post(self._singular, body))

    def create_all(self, bodies: Sequence[Json]) -> list[R]:
        """All or nothing. The reply is in the order of the request."""
        return [self._read(item) for item in self._post(self._plural, bodies)]

    def _post(self, key: str, content: object) -> Any:
        self._creating.append(None)
        try:
            return self._neutron.request("POST", self.path, {key: content})[key]
        finally:
            self._creating.pop()

    def update(self, resource_id: str, body: Json, revision: int | None = None) -> R:
        path = f"{self.path}/{segment(resource_id)}"
        reply = self._neutron.request("PUT", path, {self._singular: body}, headers=_if_match(revision))
        return self._read(reply[self._singular])

    def delete(self, resource_id: str, revision: int | None = None) -> None:
        self._neutron.delete(f"{self.path}/{segment(resource_id)}", _if_match(revision))

    def retag(self, resource_id: str, add: Collection[str], remove: Collection[str]) -> None:
        path = f"{self.path}/{resource_id}/tags"
        if len(add) == 1 and not remove and (tag := min(add)).startswith(NAME_TAG):
            self._neutron.request("PUT", f"{path}/{tag}")  # it is safe in a URL, which spares reading the others
        else:
            self._neutron.edit_tags(path, add, remove)

    def flag(self, resource_id: str, tag: str, *, raised: bool) -> None:
        """Set or clear one tag that is safe in a URL, atomically. A cloud without tags goes without."""
        if self._neutron.supports("standard-attr-tag"):
            path = f"{self.path}/{resource_id}/tags/{tag}"
            self._neutron.request("PUT", path) if raised else self._neutron.delete(path)


class Neutron(Service):
    title = "Neutron"
    catalog_type = "network"
    version_path = "/v2.0"

    def __init__(self, transport: Transport, other: Project | None = None) -> None:
        super().__init__(transport, other)
        self.extensions = Once(self._read_extensions)
        self.ports = Table(self, "/ports", _port, only=_PORT_FIELDS)
        # Not enough to delete one, or to make it again.
        self.ports_to_judge = Table(self, "/ports", _port, only=_JUDGED_PORT_FIELDS)
        self.floating_ips = Table(self, "/floatingips", _floating_ip, "router")
        self.trunks = Table(self, "/trunks", _trunk, "trunk")
        self.groups = Table(self, "/security-groups", _group, "security-group")
        self.rules = Table(self, "/security-group-rules", _rule, "security-group")
        self.networks = Table(self, "/networks", self._network)
        self.subnets = Table(self, "/subnets", _subnet)
        self.routers = Table(self, "/routers", self._router, "router")
        self.interfaces = Table(self, "/ports", lambda raw: Interface.of(_port(raw)), "router", _PORT_FIELDS)
        self.subnet_pools = Table(self, "/subnetpools", self._subnet_pool, "subnet_allocation")
        self.qos_policies = Table(self, "/qos/policies", self._qos_policy, "qos")
        self.address_groups = Table(self, "/address-groups", self._address_group, "address-group")
        # An edit replaces a router's whole list of routes.
        self._routes_lock = threading.Lock()

    def _read_extensions(self) -> frozenset[str]:
        aliases = frozenset(extension["alias"] for extension in self.listing("/extensions", "extensions"))
        if missing := [alias for alias in REQUIRED_EXTENSIONS if alias not in aliases]:
            raise CloudError(f"Neutron lacks the extension {' and '.join(missing)}, without which nothing is provable")
        return aliases

    def supports(self, extension: str) -> bool:
        return extension in self.extensions()

    def unbind(self, port: Port) -> Port:
        # With a host and no device, it would pass for a port of standalone Ironic.
        host = {"binding:host_id": None} if port.host and port.vnic_type == "baremetal" else {}
        return self.ports.update(port.id, {"device_id": "", "device_owner": "", **host}, port.revision)

    def ports_in_groups(self, group_ids: Collection[str]) -> list[Port]:
        """In any project that the token can see."""
        if not group_ids:
            return []
        # OVN has the filter without announcing it. Shared groups came a release after it.
        can_filter = self.supports("port-security-groups-filtering") or self.supports("rbac-security-groups")
        filters = {"security_groups": list(group_ids)} if can_filter else {}
        wanted = set(group_ids)
        return [port for port in self.ports.visible(**filters) if wanted.intersection(port.security_groups)]

    def groups_shared_with_others(self, group_ids: Iterable[str]) -> set[str]:
        return self.shared_with_others(group_ids) if self.supports("rbac-security-groups") else set()

    def shared_with_others(self, object_ids: Iterable[str]) -> set[str]:
        """A group's or network's own `shared` tells only whether it is shared with the caller."""
        ids = set(object_ids)
        # A longer filter would take several requests.
        found = self.sharings(object_id=sorted(ids)) if len(ids) <= MOST_IDS_IN_A_FILTER else self.sharings()
        return {key for key, target in found if key in ids and target != self.project_id}

    def sharings(self, **filters: Any) -> list[tuple[str, str]]:
        """The ID of each thing that is shared, and the project that it is shared with, or *."""
        policies = self.listing("/rbac-policies", "rbac_policies", filters) if self.supports("rbac-policies") else []
        return [(raw["object_id"], raw.get("target_project") or raw["target_tenant"]) for raw in policies]

    def forwardings(self, **filters: Any) -> Iterator[tuple[str, FloatingIp]]:
        """The ID of each port that one of these floating IPs forwards to."""
        for raw in self.listing("/floatingips", "floatingips", filters):
            forwardings = raw.get("port_forwardings") or ()
            # Without the extension floating-ip-port-forwarding-detail, only a listing of their own names the port.
            if not all("internal_port_id" in forwarding for forwarding in forwardings):
                forwardings = self.listing(f"/floatingips/{segment(raw['id'])}/port_forwardings", "port_forwardings")
            yield from ((forwarding["internal_port_id"], _floating_ip(raw)) for forwarding in forwardings)

    def add_rules(self, group_id: str, rules: Sequence[Rule]) -> list[Rule]:
        bodies = [
            {
                **{key: value for key, value in asdict(rule).items() if value not in {None, ""}},
                "security_group_id": group_id,
                **({"project_id": self.project_id} if self.other else {}),
            }
            for rule in rules
        ]
        starts = range(0, len(bodies), RULES_PER_REQUEST)
        return [rule for start in starts for rule in self.rules.create_all(bodies[start : start + RULES_PER_REQUEST])]

    def default_rules(self) -> list[Rule]:
        """The rules that a new group starts with. In them, the remote group PARENT is the group itself."""
        if self.supports("security-groups-default-rules"):
            # A policy that hides the templates gives a refusal or an empty list.
            templates = self.listing_if_allowed("/default-security-group-rules", "default_security_group_rules")
            if templates:
                return [_rule({**rule, "id": ""}) for rule in templates if rule["used_in_non_default_sg"]]
        return [Rule(direction="egress", ethertype=ethertype) for ethertype in ("IPv4", "IPv6")]

    def edit_subports(self, trunk_id: str, add: Sequence[Subport], remove: Sequence[str]) -> None:
        changes = {"remove": [{"port_id": port_id} for port_id in remove], "add": [item._asdict() for item in add]}
        for action, subports in changes.items():
            if subports:
                self.request("PUT", f"/trunks/{trunk_id}/{action}_subports", {"sub_ports": subports}, repeatable=False)

    def add_interface(self, router_id: str, **end: str) -> str:
        """By `subnet_id` or by `port_id`. Return the ID of its port."""
        path = f"/routers/{router_id}/add_router_interface"
        return str(self.request("PUT", path, end, repeatable=False)["port_id"])

    def remove_interface(self, router_id: str, port_id: str) -> None:
        """This deletes the port."""
        self.request("PUT", f"/routers/{router_id}/remove_router_interface", {"port_id": port_id})

    def edit_routes(self, router_id: str, add: Collection[Route], remove: Collection[Route]) -> None:
        """As a whole list, so it is freshly read: Kubernetes and the like add routes of their own."""
        with self._routes_lock:
            for router in self.routers.visible(id=[router_id]):
                routes = [route._asdict() for route in sorted({*router.routes, *add}.difference(remove))]
                self.routers.update(router_id, {"routes": routes}, router.revision)

    def quotas(self) -> dict[str, Quota]:
        if not self.supports("quota_details"):
            return {}
        details = self.request("GET", f"/quotas/{self.project_id}/details")["quota"]
        return {
            name: Quota(details[key]["used"] + details[key].get("reserved", 0), details[key]["limit"])
            for key, name in QUOTA_NAMES.items()
            if key in details
        }

    def _network(self, raw: Json) -> Network:
        external = bool(raw.get("router:external"))
        return Network(
            **common_fields(raw),
            usable=external or raw["shared"] or raw.get("project_id") == self.project_id,
            external=external,
            shared=raw["shared"],
            settings={key: raw[key] for key in ("mtu", "port_security_enabled", "dns_domain") if key in raw},
            port_security_enabled=raw.get("port_security_enabled", True),
            routed=raw.get("l2_adjacency") is False,
        )

    def _router(self, raw: Json) -> Router:
        gateways = list(filter(None, (raw.get("external_gateway_info"), *(raw.get("external_gateways") or ()))))
        addresses = {fixed["ip_address"] for gateway in gateways for fixed in gateway.get("external_fixed_ips") or ()}
        return Router(
            **common_fields(raw),
            external_network_ids=tuple(dict.fromkeys(gateway["network_id"] for gateway in gateways)),
            external_addresses=tuple(sorted(addresses)),
            routes=tuple(sorted(Route(route["destination"], route["nexthop"]) for route in raw.get("routes") or ())),
            abandoned=bool(self.other and self.other.is_gone and raw.get("project_id") == self.project_id),
        )

    def _subnet_pool(self, raw: Json) -> SubnetPool:
        return SubnetPool(**asdict(self._qos_policy(raw)), ip_version=raw["ip_version"])

    def _qos_policy(self, raw: Json) -> Named:
        return Named(
            id=raw["id"],
            name=raw["name"],
            usable=raw["shared"] or raw.get("project_id") == self.project_id,
            project_id=raw.get("project_id") or "",
        )

    def _address_group(self, raw: Json) -> Named:
        """Neutron does not show that one is shared. A member sees no other project's that is not."""
        return self._qos_policy({**raw, "shared": raw.get("shared") or not self._transport.login.is_admin})


def _if_match(revision: int | None) -> dict[str, str]:
    return {} if revision is None else {"If-Match": f"revision_number={revision}"}


def common_fields(raw: Json) -> dict[str, Any]:
    """Those of a Resource."""
    return {
        "id": raw["id"],
        "name": raw.get("name") or raw.get("floating_ip_address") or "",
        "project_id": intern(raw.get("project_id") or ""),
        "description": raw.get("description") or "",
        "mark": Mark.parse(raw.get("description")),
        "tags": tuple(sorted(raw.get("tags") or ())),
        "created": timestamp(raw.get("created_at")),
        "updated": timestamp(raw.get("updated_at") or raw.get("created_at")),
        "revision": raw.get("revision_number"),
    }


def _port(raw: Json) -> Port:
    pairs, dhcp = raw.get("allowed_address_pairs") or (), raw.get("extra_dhcp_opts") or ()
    return Port(
        **common_fields(raw),
        network_id=intern(raw["network_id"]),
        device_id=raw["device_id"] or "",
        device_owner=raw["device_owner"] or "",
        status=raw["status"],
        mac_address=raw["mac_address"],
        fixed_ips=tuple(sorted(FixedIp(ip["subnet_id"], ip["ip_address"]) for ip in raw["fixed_ips"])),
        security_groups=tuple(sorted(raw.get("security_groups") or ())),
        address_pairs=tuple(sorted(AddressPair(pair["ip_address"], pair["mac_address"]) for pair in pairs)),
        port_security_enabled=raw.get("port_security_enabled"),
        qos_policy_id=raw.get("qos_policy_id"),
        dns_name=raw.get("dns_name") or "",
        dns_domain=raw.get("dns_domain") or "",
        admin_state_up=raw.get("admin_state_up", True),
        dhcp_options=tuple(sorted(DhcpOption(o["opt_name"], o["opt_value"], o.get("ip_version", 4)) for o in dhcp)),
        vnic_type=raw.get("binding:vnic_type") or "normal",
        binding_profile=raw.get("binding:profile"),
        host=raw.get("binding:host_id"),
        awaits_address=raw.get("ip_allocation") == "deferred" and not raw["fixed_ips"],
    )


def _floating_ip(raw: Json) -> FloatingIp:
    return FloatingIp(
        **common_fields(raw),
        network_id=raw["floating_network_id"],
        port_id=raw["port_id"],
        fixed_address=raw["fixed_ip_address"],
        router_id=raw.get("router_id"),
        forwards_ports=bool(raw.get("port_forwardings")),
        settings={key: raw[key] for key in ("dns_name", "dns_domain", "qos_policy_id") if raw.get(key)},
    )


def _trunk(raw: Json) -> Trunk:
    subports = (
        Subport(item["port_id"], item["segmentation_type"], item["segmentation_id"]) for item in raw["sub_ports"]
    )
    return Trunk(**common_fields(raw), port_id=raw["port_id"], subports=tuple(sorted(subports)))


def _rule(raw: Json) -> Rule:
    return Rule(**{name: raw[name] for name in _RULE_FIELDS if name in raw})


def _group(raw: Json) -> SecurityGroup:
    rules = tuple(map(_rule, raw.get("security_group_rules") or ()))
    return SecurityGroup(
        **common_fields(raw), rules=rules, shared=bool(raw.get("shared")), stateful=raw.get("stateful", True)
    )


def _subnet(raw: Json) -> Subnet:
    settings = {key: raw[key] for key in _SUBNET_SETTINGS if key in raw}
    for key in settings.keys() & {"allocation_pools", "host_routes"}:
        settings[key] = sorted(settings[key], key=lambda item: sorted(item.items()))
    return Subnet(**common_fields(raw), network_id=raw["network_id"], cidr=raw["cidr"], settings=settings)
