"""Neutron's networks, subnets and routers."""

from ipaddress import ip_address, ip_network

from tests.lab.api import Record

from .http import Answer, Call, Refusal, only, route
from .neutron import find, new, reply, reserve, revise, target
from .neutron_ports import make_ports, remove_port
from .store import Store

INTERFACE = "network:router_interface"
NETWORK: Record = {
    "name": "",
    "mtu": 1450,
    "port_security_enabled": True,
    "dns_domain": "",
    "shared": False,
    "router:external": False,
}
SUBNET: Record = {
    "name": "",
    "enable_dhcp": True,
    "dns_nameservers": [],
    "host_routes": [],
    "ipv6_address_mode": None,
    "ipv6_ra_mode": None,
    "subnetpool_id": None,
}
ROUTER: Record = {"name": "", "external_gateway_info": None, "routes": []}


def add_subnet(store: Store, network: Record, fields: Record) -> Record:
    cidr = ip_network(fields["cidr"])
    gateway = cidr.network_address + (cidr.version == 4)
    pool = {"start": str(gateway + 1), "end": str(cidr.broadcast_address - (cidr.version == 4))}
    chosen = {"gateway_ip": str(gateway), "allocation_pools": [pool], "ip_version": cidr.version}
    subnet = store.add(
        "subnet", new(store, network["project_id"], **SUBNET | chosen | fields | {"network_id": network["id"]})
    )
    network["subnets"] = [*network["subnets"], subnet["id"]]
    return subnet


@route("neutron", "POST /networks")
def create_network(store: Store, call: Call) -> Answer:
    only(call.body["network"], {*NETWORK, "description"})
    reserve(store, call, "network")
    network = new(store, call.project_id, **NETWORK | call.body["network"], subnets=[])
    return reply(store, "network", store.add("network", network), 201)


@route("neutron", "POST /subnets")
def create_subnet(store: Store, call: Call) -> Answer:
    fields = call.body["subnet"]
    only(fields, {*SUBNET, "description", "network_id", "cidr", "ip_version", "gateway_ip", "allocation_pools"})
    network, cidr = find(store, call, "network", fields["network_id"]), ip_network(fields["cidr"])
    reserve(store, call, "subnet")
    for other in store.where("subnet", network_id=network["id"], ip_version=cidr.version):
        if cidr.overlaps(ip_network(other["cidr"])):
            raise Refusal(400, f"Requested subnet with cidr: {cidr} overlaps with another subnet.", "InvalidInput")
    return reply(store, "subnet", add_subnet(store, network, fields), 201)


@route("neutron", "POST /routers")
def create_router(store: Store, call: Call) -> Answer:
    only(call.body["router"], {"name", "description", "external_gateway_info"})
    reserve(store, call, "router")
    return reply(store, "router", store.add("router", new(store, call.project_id, **ROUTER | call.body["router"])), 201)


@route("neutron", "PUT /(network|subnet|router)s/*")
def update(store: Store, call: Call, kind: str, identifier: str) -> Answer:
    record, fields = target(store, call, kind, identifier), call.body[kind]
    only(fields, {"description", "gateway_ip", "allocation_pools", *NETWORK, *SUBNET, *ROUTER})
    if "external_gateway_info" in fields:
        if store.where("floating_ip", router_id=identifier):
            raise Refusal(409, "The gateway is needed by floating IPs.", "RouterExternalGatewayInUseByFloatingIp")
        fields["external_gateway_info"] = fields["external_gateway_info"] or None
    subnets = [f["subnet_id"] for port in store.where("port", device_id=identifier) for f in port["fixed_ips"]]
    for item in fields.get("routes", ()):
        if not any(_covers(store, key, item["nexthop"]) for key in subnets):
            raise Refusal(400, "Invalid format for routes: the nexthop is not connected with router", "InvalidRoutes")
    revise(store, record, **fields)
    return reply(store, kind, record)


def _covers(store: Store, subnet_id: str, address: str) -> bool:
    return ip_address(address) in ip_network(store.tables["subnet"][subnet_id]["cidr"])


@route("neutron", "PUT /routers/*/add_router_interface")
def add_interface(store: Store, call: Call, router_id: str) -> Answer:
    find(store, call, "router", router_id)
    if "port_id" in call.body:
        port = find(store, call, "port", call.body["port_id"])
        if port["device_id"]:
            raise Refusal(409, f"Port {port['id']} has an attached device {port['device_id']}.", "PortInUse")
        revise(store, port, device_id=router_id, device_owner=INTERFACE)
        return 200, {"id": router_id, "port_id": port["id"]}
    subnet = find(store, call, "subnet", call.body["subnet_id"])
    address = {"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}
    if any(address in port["fixed_ips"] for port in store.where("port", device_id=router_id)):
        raise Refusal(400, f"Bad router request: Router already has a port on subnet {subnet['id']}.", "BadRequest")
    fields = {"network_id": subnet["network_id"], "fixed_ips": [address], "device_owner": INTERFACE}
    [port] = make_ports(store, call, [fields | {"device_id": router_id}])
    return 200, {"id": router_id, "port_id": port["id"]}


@route("neutron", "PUT /routers/*/remove_router_interface")
def remove_interface(store: Store, call: Call, router_id: str) -> Answer:
    router, port = find(store, call, "router", router_id), store.get("port", call.body["port_id"])
    if not port or port["device_id"] != router_id:
        raise Refusal(404, f"Router {router_id} does not have that interface", "RouterInterfaceNotFound")
    subnet_id = port["fixed_ips"][0]["subnet_id"]
    if any(_covers(store, subnet_id, a["fixed_ip_address"]) for a in store.where("floating_ip", router_id=router_id)):
        raise Refusal(409, "The interface is required by floating IPs.", "RouterInterfaceInUseByFloatingIP")
    if any(_covers(store, subnet_id, item["nexthop"]) for item in router["routes"]):
        raise Refusal(409, "The interface is required by routes.", "RouterInterfaceInUseByRoute")
    remove_port(store, port)
    return 200, {"id": router_id, "port_id": port["id"]}


@route("neutron", "DELETE /routers/*")
def delete_router(store: Store, call: Call, router_id: str) -> Answer:
    router = target(store, call, "router", router_id)
    if store.where("port", device_id=router_id):
        raise Refusal(409, f"Router {router_id} still has ports", "RouterInUse")
    store.remove("router", router)
    return 204, None


@route("neutron", "DELETE /subnets/*")
def delete_subnet(store: Store, call: Call, subnet_id: str) -> Answer:
    subnet = target(store, call, "subnet", subnet_id)
    users = [port for _, port in store.all("port") if any(f["subnet_id"] == subnet_id for f in port["fixed_ips"])]
    if any(subnet["ipv6_address_mode"] != "slaac" or port["device_owner"] == INTERFACE for port in users):
        raise Refusal(409, f"Unable to complete operation on subnet {subnet_id}.", "SubnetInUse")
    for port in users:
        revise(store, port, fixed_ips=[fixed for fixed in port["fixed_ips"] if fixed["subnet_id"] != subnet_id])
    network = store.tables["network"][subnet["network_id"]]
    network["subnets"] = [key for key in network["subnets"] if key != subnet_id]
    store.remove("subnet", subnet)
    return 204, None


@route("neutron", "DELETE /networks/*")
def delete_network(store: Store, call: Call, network_id: str) -> Answer:
    network = target(store, call, "network", network_id)
    if store.where("port", network_id=network_id):
        raise Refusal(409, f"Unable to complete operation on network {network_id}.", "NetworkInUse")
    for subnet in store.where("subnet", network_id=network_id):
        store.remove("subnet", subnet)
    store.remove("network", network)
    return 204, None
