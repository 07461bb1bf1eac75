"""Neutron's trunks. A change of subports leaves every revision as it is."""

from tests.lab.api import Records

from .http import Answer, Call, Refusal, only, route
from .neutron import find, new, reply, reserve, target
from .store import Store


def _require_untrunked(store: Store, port_id: str) -> None:
    for trunk in store.tables["trunk"].values():
        if port_id in {trunk["port_id"], *(subport["port_id"] for subport in trunk["sub_ports"])}:
            raise Refusal(409, f"Port {port_id} is in use by another trunk.", "TrunkPortInUse")


def _joined(store: Store, call: Call, present: Records, added: Records) -> Records:
    for subport in added:
        port = find(store, call, "port", subport["port_id"])
        _require_untrunked(store, port["id"])
        if port["device_id"]:
            raise Refusal(409, f"Port {port['id']} has an attached device {port['device_id']}.", "PortInUse")
    subports = [*present, *added]
    if len({subport["segmentation_id"] for subport in subports}) < len(subports):
        raise Refusal(409, "The segmentation ID is already in use on the trunk.", "DuplicateSubPort")
    return subports


@route("neutron", "POST /trunks")
def create(store: Store, call: Call) -> Answer:
    fields = call.body["trunk"]
    only(fields, {"name", "description", "port_id", "sub_ports"})
    reserve(store, call, "trunk")
    _require_untrunked(store, find(store, call, "port", fields["port_id"])["id"])
    subports = _joined(store, call, [], fields.get("sub_ports", []))
    trunk = new(store, call.project_id, name="", status="DOWN") | fields | {"sub_ports": subports}
    return reply(store, "trunk", store.add("trunk", trunk), 201)


@route("neutron", "PUT /trunks/*/add_subports")
def add_subports(store: Store, call: Call, trunk_id: str) -> Answer:
    trunk = target(store, call, "trunk", trunk_id)
    trunk["sub_ports"] = _joined(store, call, trunk["sub_ports"], call.body["sub_ports"])
    return 200, trunk


@route("neutron", "PUT /trunks/*/remove_subports")
def remove_subports(store: Store, call: Call, trunk_id: str) -> Answer:
    trunk, leaving = target(store, call, "trunk", trunk_id), {item["port_id"] for item in call.body["sub_ports"]}
    if leaving - {subport["port_id"] for subport in trunk["sub_ports"]}:
        raise Refusal(404, f"SubPort on trunk {trunk_id} could not be found.", "SubPortNotFound")
    trunk["sub_ports"] = [subport for subport in trunk["sub_ports"] if subport["port_id"] not in leaving]
    return 200, trunk


@route("neutron", "DELETE /trunks/*")
def delete(store: Store, call: Call, trunk_id: str) -> Answer:
    store.remove("trunk", target(store, call, "trunk", trunk_id))
    return 204, None
