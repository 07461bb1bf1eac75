"""Neutron's floating IPs."""

from tests.lab.api import Record

from .http import Answer, Call, Refusal, only, route
from .neutron import VIEWS, find, forbid, new, reply, reserve, revise, target
from .store import Store

UNLINKED = {"port_id": None, "fixed_ip_address": None, "router_id": None}
PORT_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")


def _view(store: Store, address: Record) -> Record:
    port = store.get("port", address["port_id"])
    return address | {"port_details": port and {name: port[name] for name in PORT_DETAILS}}


VIEWS["floating_ip"] = _view


def _link(store: Store, call: Call, fields: Record, own_id: str = "") -> Record:
    if not fields.get("port_id"):
        return UNLINKED
    port, wanted = find(store, call, "port", fields["port_id"]), fields.get("fixed_ip_address")
    fitting = [f for f in port["fixed_ips"] if "." in f["ip_address"] and wanted in {None, f["ip_address"]}]
    if len(fitting) != 1:
        raise Refusal(400, f"Bad floatingip request: port {port['id']} has no one such address.", "BadRequest")
    [fixed] = fitting
    interfaces = store.where("port", device_owner="network:router_interface", network_id=port["network_id"])
    routers = [p["device_id"] for p in interfaces if p["fixed_ips"][0]["subnet_id"] == fixed["subnet_id"]]
    routers.sort(key=lambda key: not (store.get("router", key) or {}).get("external_gateway_info"))
    if not routers:
        message = f"External network is not reachable from subnet {fixed['subnet_id']}."
        raise Refusal(404, message, "ExternalGatewayForFloatingIPNotFound")
    link = {"port_id": port["id"], "fixed_ip_address": fixed["ip_address"], "router_id": routers[0]}
    if any(other["id"] != own_id for other in store.where("floating_ip", **link)):
        raise Refusal(409, "That fixed IP already has a floating IP.", "FloatingIPPortAlreadyAssociated")
    return link


@route("neutron", "POST /floatingips")
def create(store: Store, call: Call) -> Answer:
    fields = call.body["floatingip"]
    only(fields, {"floating_network_id", "port_id", "fixed_ip_address", "description", "floating_ip_address"})
    if "floating_ip_address" in fields and not call.caller.is_admin:
        raise forbid("create_floatingip:floating_ip_address")
    if not find(store, call, "network", fields["floating_network_id"])["router:external"]:
        raise Refusal(400, "Bad floatingip request: not a valid external network.", "BadRequest")
    reserve(store, call, "floatingip")
    taken = {other["floating_ip_address"] for other in store.tables["floating_ip"].values()}
    while (free := f"198.18.{store.random.randrange(256)}.{store.random.randrange(2, 255)}") in taken:
        pass
    if fields.get("floating_ip_address") in taken:
        raise Refusal(409, "IP address already allocated in subnet", "IpAddressAlreadyAllocated")
    address = new(store, call.project_id, **{"floating_ip_address": free} | fields | _link(store, call, fields))
    return reply(store, "floating_ip", store.add("floating_ip", address | {"status": "DOWN"}), 201)


@route("neutron", "PUT /floatingips/*")
def update(store: Store, call: Call, address_id: str) -> Answer:
    address, fields = target(store, call, "floating_ip", address_id), call.body["floatingip"]
    only(fields, {"port_id", "fixed_ip_address", "description"})
    revise(store, address, **fields | (_link(store, call, fields, address_id) if "port_id" in fields else {}))
    return reply(store, "floating_ip", address)


@route("neutron", "DELETE /floatingips/*")
def delete(store: Store, call: Call, address_id: str) -> Answer:
    address = target(store, call, "floating_ip", address_id)
    if call.caller.user == "lab-no-floating-ip-delete":
        raise forbid("delete_floatingip")
    store.remove("floating_ip", address)
    return 204, None
