"""Projects that a test may disable or delete, which those of the pool must never be."""

import secrets

from tests.lab import projects
from tests.lab.layout import REGION
from tests.support.cloud import Cloud


class Tenants:
    def __init__(self, cloud):
        self.admin = cloud.admin
        self._roles = {role["name"]: role["id"] for role in self.admin.list("role")}
        self._made = []

    def new(self, name):
        """A member's session in a project with the network `app`."""
        admin, name = self.admin, f"{name}-{secrets.token_hex(3)}"
        project_id = admin.create("project", name=name, domain_id="default")["id"]
        if admin.lab.is_production:
            projects.show_region(admin, REGION, project_id)
        projects.create_user(admin, projects.user_name(name, "lab"), project_id, [self._roles["member"]])
        member = Cloud(admin.lab, name, admin.config_file)
        self._made.append(member)
        member.create_network("app", {"app": "10.60.0.0/24"})
        return member

    def route(self, member, **fields):
        gateway = {"network_id": member.id("network", "public")}
        router = member.create("router", name="edge", external_gateway_info=gateway)
        member.join_router(router["id"], subnet_id=member.id("subnet", "app"))
        return member.update("router", router["id"], **fields) if fields else router

    def stale_port(self, member, server_id, **fields):
        place = {"project_id": member.project_id, "network_id": member.id("network", "app")}
        return self.admin.create("port", **{"device_id": server_id, "device_owner": "compute:nova", **place, **fields})

    def grant(self, user, role, member):
        path = f"/projects/{member.project_id}/users/{user.user_id}/roles/{self._roles[role]}"
        self.admin.request("PUT", "keystone", path)

    def disable(self, member):
        self.admin.request("PATCH", "keystone", f"/projects/{member.project_id}", {"project": {"enabled": False}})

    def delete(self, member):
        self.admin.delete("project", member.project_id)

    def owned(self, member, kind):
        # Asked for one project's groups, Neutron would make it a new default.
        filters = {} if kind == "security_group" else {"project_id": member.project_id}
        return [record for record in self.admin.list(kind, **filters) if record["project_id"] == member.project_id]

    def remaining(self, *members):
        kinds = ("floating_ip", "trunk", "port", "router", "subnet", "network", "security_group")
        return {record["id"] for member in members for kind in kinds for record in self.owned(member, kind)}

    def record_sets(self, member):
        listed = self.admin.request("GET", "designate", "/recordsets?limit=max", None, {"X-Auth-All-Projects": "true"})
        return [
            one
            for one in listed["recordsets"]
            if one["project_id"] == member.project_id and one["type"] not in {"SOA", "NS"}
        ]

    def purge(self):
        admin = self.admin
        for member in self._made:
            for balancer in self.owned(member, "load_balancer"):
                admin.request("DELETE", "octavia", f"/loadbalancers/{balancer['id']}?cascade=true")
                admin.wait_gone("load_balancer", balancer)
        for kind in ("server", "volume_snapshot", "volume"):
            for member in self._made:
                for record in admin.list(kind, all_tenants=1, project_id=member.project_id):
                    admin.remove(kind, record)
        for kind in ("floating_ip", "trunk", "router", "port", "network", "security_group"):
            for record in (record for member in self._made for record in self.owned(member, kind)):
                if kind == "router":
                    self._unplug(record["id"])
                admin.delete(kind, record["id"])
        for member in self._made:
            admin.delete("project", member.project_id)
            admin.delete("user", member.user_id)

    def _unplug(self, router_id):
        self.admin.update("router", router_id, routes=[])
        for port in self.admin.list("port", device_id=router_id, device_owner="network:router_interface"):
            path = f"/routers/{router_id}/remove_router_interface"
            self.admin.request("PUT", "neutron", path, {"port_id": port["id"]})
