"""What the lab is seeded with, from the lab's own tables."""

from ipaddress import ip_network

from tests.lab.api import Record
from tests.lab.projects import NETWORKS, ROUTED_SUBNETS
from tests.lab.seed import FLAVORS, VOLUME_TYPES

from .http import Call
from .neutron import new
from .neutron_groups import BLANK_RULE, make_group
from .neutron_networks import NETWORK, add_subnet
from .neutron_ports import make_ports
from .store import Caller, Store

ADMIN_PROJECT = "ad" * 16


def _add_network(store: Store, project_id: str, name: str, cidrs: dict[str, str], **fields: object) -> Record:
    network = store.add("network", new(store, project_id, **NETWORK | {"name": name} | fields, subnets=[]))
    for subnet, cidr in cidrs.items():
        add_subnet(store, network, {"name": subnet, "cidr": cidr})
    return network


def seed(store: Store) -> None:
    store.add("image", {"name": "lab-image", "status": "active", "visibility": "public", "owner": ADMIN_PROJECT})
    for name, (ram, specs) in FLAVORS.items():
        store.add("flavor", {"name": name, "ram": ram, "vcpus": 1, "disk": 1, "extra_specs": specs})
    for name, specs in VOLUME_TYPES.items():
        store.add("volume_type", {"name": name, "_specs": specs})
    for ethertype in ("IPv4", "IPv6"):
        rule = BLANK_RULE | {"ethertype": ethertype, "description": "", "used_in_default_sg": True}
        store.add("default_security_group_rule", rule | {"direction": "egress", "used_in_non_default_sg": True})
        store.add("default_security_group_rule", rule | {"remote_group_id": "PARENT", "used_in_non_default_sg": False})
    store.add("qos_policy", new(store, ADMIN_PROJECT, name="lab-qos", shared=True))
    _add_network(store, ADMIN_PROJECT, "public", {"public-v4": "198.18.0.0/16"}, **{"router:external": True})
    _add_network(store, ADMIN_PROJECT, "shared", {"shared-v4": "10.40.0.0/16"}, shared=True)


def add_project(store: Store, name: str, *, is_empty: bool = False) -> str:
    project_id: str = store.add("project", {"id": store.random.randbytes(16).hex(), "name": name, "enabled": True})[
        "id"
    ]
    make_group(store, project_id, {"name": "default", "description": "Default security group"})
    if is_empty:
        return project_id
    for network, cidrs in NETWORKS.items():
        _add_network(store, project_id, network, cidrs)
    gateway = {"network_id": store.where("network", name="public")[0]["id"]}
    router = store.add("router", new(store, project_id, name="router", routes=[], external_gateway_info=gateway))
    interfaces = [
        {
            "network_id": subnet["network_id"],
            "fixed_ips": [{"ip_address": str(ip_network(subnet["cidr"])[1])}],
            "device_id": router["id"],
            "device_owner": "network:router_interface",
            "port_security_enabled": False,
        }
        for subnet in store.where("subnet", project_id=project_id)
        if subnet["name"] in ROUTED_SUBNETS
    ]
    make_ports(store, Call(Caller(project_id), {}), interfaces)
    return project_id
