"""Neutron's ports and their addresses."""

from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from tests.lab.api import Record, Records

from .http import Answer, Call, Refusal, only, route
from .neutron import find, forbid, new, reply, reserve, revise, target, view
from .store import Store

DEFAULTS: Record = {
    "name": "",
    "description": "",
    "admin_state_up": True,
    "device_id": "",
    "device_owner": "",
    "port_security_enabled": True,
    "allowed_address_pairs": [],
    "qos_policy_id": None,
    "dns_name": "",
    "dns_domain": "",
    "extra_dhcp_opts": [],
    "binding:vnic_type": "normal",
}
EDITABLE = {*DEFAULTS, "fixed_ips", "mac_address", "security_groups"}


@cache
def _range(cidr: str) -> IPv4Network | IPv6Network:
    return ip_network(cidr)


def _draw(store: Store, subnet: Record) -> str:
    cidr, pool = _range(subnet["cidr"]), subnet["allocation_pools"][0]
    first, last = (int(ip_address(pool[end])) - int(cidr.network_address) for end in ("start", "end"))
    return str(cidr[store.random.randrange(max(first, 2), min(last + 1, 2**16 - 1))])


def _allocate(store: Store, port: Record, wanted: Records | None, others: Records) -> Records:
    subnets = store.where("subnet", network_id=port["network_id"])
    taken = {fixed["ip_address"] for other in others for fixed in other["fixed_ips"]}
    if wanted is None:
        wanted = list({subnet["ip_version"]: {"subnet_id": subnet["id"]} for subnet in reversed(subnets)}.values())
    given: Records = []
    for item in sorted(wanted, key=lambda item: "ip_address" not in item):
        address = item.get("ip_address")
        fitting = [s for s in subnets if item.get("subnet_id", s["id"]) == s["id"]]
        fitting = [s for s in fitting if not address or ip_address(address) in _range(s["cidr"])]
        if not fitting:
            raise Refusal(400, f"{item} is not valid for the network's subnets.", "InvalidIpForNetwork")
        if address in taken:
            raise Refusal(409, f"IP address {address} already allocated in subnet", "IpAddressAlreadyAllocated")
        subnet = fitting[0]
        # An update that names only the subnet keeps the address.
        held = [fixed["ip_address"] for fixed in port.get("fixed_ips", ()) if fixed["subnet_id"] == subnet["id"]]
        while not address or address in taken:
            address = held.pop() if held else _draw(store, subnet)
        taken.add(address)
        given.append({"subnet_id": subnet["id"], "ip_address": address})
    return sorted(given, key=lambda fixed: fixed["ip_address"])


def _authorise(store: Store, call: Call, network_id: str, fields: Record) -> None:
    owner = find(store, call, "network", network_id)["project_id"]
    reserved = fields.keys() & {"mac_address", "port_security_enabled", "allowed_address_pairs"}
    has_address = any("ip_address" in fixed for fixed in fields.get("fixed_ips", ()))
    if owner != call.project_id and not call.caller.is_admin and (reserved or has_address):
        raise forbid("create_port")


def _edited(store: Store, call: Call, port: Record, fields: Record, siblings: Records) -> Record:
    """The port with these fields, checked against the other ports and its siblings in a bulk request."""
    others = [
        other
        for other in (*store.tables["port"].values(), *siblings)
        if other["network_id"] == port["network_id"] and other is not port
    ]
    edited = port | fields
    options = {(o["opt_name"], o["ip_version"]): o for o in (*port["extra_dhcp_opts"], *edited["extra_dhcp_opts"])}
    edited["extra_dhcp_opts"] = [option for option in options.values() if option["opt_value"] is not None]
    if "fixed_ips" in fields or "fixed_ips" not in port:
        edited["fixed_ips"] = _allocate(store, port, fields.get("fixed_ips"), others)
    if any(other["mac_address"] == edited["mac_address"] for other in others):
        raise Refusal(409, f"The mac address {edited['mac_address']} is in use.", "MacAddressInUse")
    for group_id in fields.get("security_groups", ()):
        find(store, call, "security_group", group_id)
    if not edited["port_security_enabled"] and edited["security_groups"]:
        status = 400 if "security_groups" in fields else 409
        raise Refusal(status, "Port security must be enabled to use security groups.", "PortSecurityPortHasGroup")
    if not edited["port_security_enabled"] and edited["allowed_address_pairs"]:
        raise Refusal(409, "Port Security must be enabled to have address pairs.", "AddressPairAndPortSecurityRequired")
    pairs = [{"mac_address": edited["mac_address"], **pair} for pair in edited["allowed_address_pairs"]]
    return edited | {"allowed_address_pairs": pairs, "security_groups": sorted(set(edited["security_groups"]))}


def make_ports(store: Store, call: Call, bodies: Records, *, in_bulk: bool = False) -> Records:
    """All or none."""
    reserve(store, call, "port", len(bodies))
    ports: Records = []
    for fields in bodies:
        only(fields, {*EDITABLE, "network_id", *(["tags"] if in_bulk else [])})
        _authorise(store, call, fields["network_id"], fields)
        default = store.where("security_group", project_id=call.project_id, name="default")
        blank = new(store, call.project_id, **DEFAULTS, network_id=fields["network_id"], status="DOWN")
        blank["mac_address"] = "fa:16:3e:" + store.random.randbytes(3).hex(":")
        is_trusted = fields.get("device_owner", "").startswith("network:")
        blank["port_security_enabled"] = (
            store.tables["network"][fields["network_id"]]["port_security_enabled"] and not is_trusted
        )
        blank["security_groups"] = [g["id"] for g in default if (blank | fields)["port_security_enabled"]]
        ports.append(_edited(store, call, blank, fields, ports))
    return [store.add("port", port) for port in ports]


def remove_port(store: Store, port: Record) -> None:
    for trunk in store.tables["trunk"].values():
        if trunk["port_id"] == port["id"]:
            raise Refusal(409, f"Port {port['id']} is currently a parent port", "PortInUseAsTrunkParent")
        if any(subport["port_id"] == port["id"] for subport in trunk["sub_ports"]):
            raise Refusal(409, f"Port {port['id']} is currently a subport", "PortInUseAsSubPort")
    for address in store.where("floating_ip", port_id=port["id"]):
        revise(store, address, port_id=None, fixed_ip_address=None, router_id=None)
    store.remove("port", port)


@route("neutron", "POST /ports")
def create(store: Store, call: Call) -> Answer:
    if "port" in call.body:
        return reply(store, "port", make_ports(store, call, [call.body["port"]])[0], 201)
    return 201, {
        "ports": [view(store, "port", port) for port in make_ports(store, call, call.body["ports"], in_bulk=True)]
    }


@route("neutron", "PUT /ports/*")
def update(store: Store, call: Call, port_id: str) -> Answer:
    port, fields = target(store, call, "port", port_id), call.body["port"]
    only(fields, EDITABLE)
    _authorise(store, call, port["network_id"], fields)
    if "mac_address" in fields and not call.caller.is_admin:
        raise forbid("update_port:mac_address")
    if port["status"] == "ACTIVE" and fields.get("mac_address", port["mac_address"]) != port["mac_address"]:
        raise Refusal(409, f"Unable to complete operation on port {port_id}, port is already bound", "PortBound")
    revise(store, port, **_edited(store, call, port, fields, []))
    return reply(store, "port", port)


@route("neutron", "DELETE /ports/*")
def delete(store: Store, call: Call, port_id: str) -> Answer:
    if find(store, call, "port", port_id)["device_owner"].startswith("compute:") and not call.caller.is_admin:
        raise forbid("delete_port")
    port = target(store, call, "port", port_id)
    if port["device_owner"] == "network:router_interface" and store.get("router", port["device_id"]):
        raise Refusal(409, f"Port {port_id} cannot be deleted directly via the port API", "ServicePortInUse")
    remove_port(store, port)
    return 204, None
