"""A shop behind a load balancer, and a watcher of what must hold at every moment."""

import json

from tests.lab.api import ApiError
from tests.support import faults

QUICK_CHECK = {"delay": 1, "timeout": 1, "max_retries_down": 1}
WEB = {"name": "web", "port": 443, "health_check": QUICK_CHECK}
FRONT = {"name": "front", "network": "app", "listeners": [WEB]}
BALANCED = {"managed_load_balancers": [FRONT], "member_of": ["web"], "drain_time": 1}
STOPPING = {"resize", "rebuild", "os-stop", "shelve"}


def front(**options):
    return BALANCED | {"managed_load_balancers": [FRONT | options]}


def names(cloud):
    """By name and type, the addresses."""
    found = cloud.own("record_set")
    return {(one["name"].removesuffix("." + one["zone_name"]), one["type"]): one["records"] for one in found}


def places(cloud):
    return [(member["name"], member["protocol_port"]) for member in cloud.members()]


def serving(cloud):
    return [member["name"] for member in cloud.members() if member["weight"] and member["admin_state_up"]]


def by_hand(cloud, method, path, body=None):
    """A write to the one load balancer's tree, waited for."""
    [balancer] = cloud.own("load_balancer")
    cloud.wait_for("load_balancer", balancer, "ACTIVE")
    reply = cloud.request(method, "octavia", path, body)
    cloud.wait_for("load_balancer", balancer, "ACTIVE", "ERROR")
    return next(iter(reply.values())) if reply else None


def add_member(cloud, address="10.10.1.250", port=443, **fields):
    body = {"member": {"name": "theirs", "address": address, "protocol_port": port, **fields}}
    return by_hand(cloud, "POST", f"/pools/{cloud.own('pool')[0]['id']}/members", body)


def edit_member(cloud, name, **fields):
    [pool], [member] = cloud.own("pool"), [one for one in cloud.members() if one["name"] == name]
    return by_hand(cloud, "PUT", f"/pools/{pool['id']}/members/{member['id']}", {"member": fields})


def their_balancer(cloud, members=(), name="theirs", **fields):
    pool = {"name": "their-pool", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": list(members)}
    listener = {"name": "their-listener", "protocol": "TCP", "protocol_port": 80, "default_pool": pool}
    return cloud.create_load_balancer(name, listeners=[listener], **fields)


def as_if_ovn(request, forward):
    """The lab has no such provider. Its amphorae stand in, and what OVN's source refuses is refused."""
    text = request.content.decode()
    if request.path == "/lbaas/loadbalancers" and ("vip_port_id" in text or "listeners" in text):
        return faults.refuse(400, "not with OVN")(request, forward)
    request.content = text.replace('"ovn"', '"amphora"').replace("SOURCE_IP_PORT", "SOURCE_IP").encode()
    del request.headers["Content-Length"]
    request.headers["Content-Length"] = str(len(request.content))

    def rename(body):
        if "providers" in body:
            return {"providers": [{"name": "ovn"}]}
        return json.loads(json.dumps(body).replace('"amphora"', '"ovn"').replace('"SOURCE_IP"', '"SOURCE_IP_PORT"'))

    return forward(request).edit(rename)


class Watcher:
    """Looks at the cloud at each write that could break a promise, while the run waits for its reply."""

    def __init__(self, cloud, proxy):
        self._cloud, self._proxy, self.broken = cloud, proxy, []

    def watch(self):
        """Again after each `proxy.clear()`, and after the faults, so that it sees what the cloud gets."""
        self._proxy.on(self._is_risky, self._look, times=None)

    @staticmethod
    def _is_risky(request):
        is_stopping = request.path.endswith("/action") and STOPPING & set(request.body or ())
        is_address = request.path.startswith(("/ports/", "/floatingips/", "/servers/"))
        is_readdressed = request.method == "PUT" and b"fixed_ips" in request.content
        return (
            is_stopping
            or is_readdressed
            or (request.method == "DELETE" and is_address and request.path.count("/") == 2)
        )

    def _look(self, request, forward):
        if request.service == "nova":
            self._look_at_members(request.path.split("/")[2])
            return forward(request)
        held, reply = self._held(), forward(request)
        released = held - self._held()
        ours = (one for one in self._cloud.own("record_set") if (one["description"] or "").startswith("portkeeper/"))
        self.broken += [f"{one['name']} outlasts its address" for one in ours if released & set(one["records"])]
        return reply

    def _held(self):
        fixed = {fixed["ip_address"] for port in self._cloud.own("port") for fixed in port["fixed_ips"]}
        return fixed | {address["floating_ip_address"] for address in self._cloud.floating_ips()}

    def _look_at_members(self, server_id):
        try:
            server = self._cloud.get("server", server_id)
        except ApiError:
            return
        mark = server and server["status"] == "ACTIVE" and server["metadata"].get("portkeeper:mark")
        for member in (member for member in self._cloud.members() if mark in member["tags"]):
            if member["weight"] and member["admin_state_up"]:
                self.broken.append(f"{member['name']} serves while its server is stopped")
            elif member["provisioning_status"] == "PENDING_UPDATE":
                self.broken.append(f"{member['name']} is still being changed while its server is stopped")
