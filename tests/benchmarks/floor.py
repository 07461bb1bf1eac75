"""The floor: the benchmarks' work by bare API calls. It marks nothing, proves nothing and survives no fault.

    floor.py provision COUNT FLAVOR | teardown | list | delete | inventory
    floor.py provision_whole COUNT FLAVOR | teardown_whole | resize FLAVOR | rebuild IMAGE | survey
    floor.py provision_balanced COUNT FLAVOR

It is a script on the standard library alone, so that it starts at once.
"""

import http.client
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Record = dict[str, Any]

NETWORKS = ("app", "db")
TCP_PORTS = (22, 443)
CIDRS = {"app": "10.71.0.0/16", "db": "10.72.0.0/16"}
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEdlTGjEElHVZOx7DGHjC1G6OZ8tdJDJnLVEiP3EpfcY bench"
THREADS = 8  # the collection's default concurrency
POLL_SECONDS = 0.5


class Floor:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(THREADS)
        self.local = threading.local()
        self.headers = {"Content-Type": "application/json"}
        auth = json.loads(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"][os.environ["OS_CLOUD"]][
            "auth"
        ]
        domain = {"domain": {"id": "default"}}
        user = {"name": auth["username"], "password": auth["password"], **domain}
        identity = {"methods": ["password"], "password": {"user": user}}
        login = {"identity": identity, "scope": {"project": {"name": auth["project_name"], **domain}}}
        catalog = self.call("POST", auth["auth_url"] + "/auth/tokens", {"auth": login})["token"]["catalog"]
        urls = {service["type"]: service["endpoints"][0]["url"] for service in catalog}
        self.neutron, self.nova, self.glance = urls["network"] + "/v2.0", urls["compute"], urls["image"] + "/v2"
        self.keystone, self.cinder = auth["auth_url"], urls["volumev3"]
        self.octavia = urls["load-balancer"] + "/v2/lbaas"

    def call(self, method: str, url: str, body: object = None) -> Any:
        if not hasattr(self.local, "connection"):
            proxy = urlsplit(os.environ["http_proxy"])
            self.local.connection = http.client.HTTPConnection(str(proxy.hostname), proxy.port)
        self.local.connection.request(method, url, json.dumps(body).encode() if body else None, self.headers)
        reply = self.local.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {url}: {reply.status} {content!r}")
        if token := reply.headers["X-Subject-Token"]:
            self.headers["X-Auth-Token"] = token
        return json.loads(content) if content else None

    def listed(self, url: str) -> list[Record]:
        """Every page of a listing."""
        key = urlsplit(url).path.removesuffix("/detail").rpartition("/")[2].removeprefix("os-").replace("-", "_")
        found: list[Record] = []
        while url:
            page = self.call("GET", url)
            found += [record.get("keypair", record) for record in page[key]]
            url = next((link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next"), "")
        return found

    def named(self, url: str) -> dict[str, Record]:
        return {record["name"]: record for record in self.listed(url)}

    def make(self, kind: str, **fields: object) -> Record:
        made: Record = self.call("POST", f"{self.neutron}/{kind}s", {kind: fields})[kind]
        return made

    def together(self, *jobs: Callable[[], Any]) -> list[Any]:
        return list(self.pool.map(lambda job: job(), jobs))

    def wait_active(self, names: Collection[str]) -> None:
        while not self.named(f"{self.nova}/servers?status=ACTIVE").keys() >= set(names):
            time.sleep(POLL_SECONDS)

    def look(self, server_filter: str = "") -> list[dict[str, Record]]:
        urls = (
            f"{self.nova}/servers{server_filter}",
            f"{self.neutron}/ports?fields=id&fields=name",
            f"{self.neutron}/security-groups?fields=id&fields=name&fields=security_group_rules",
        )
        return list(self.pool.map(self.named, urls))

    def missing(self, count: str) -> list[str]:
        names = [f"vm-{index}" for index in range(int(count))]
        active, listed, groups = self.look("?status=ACTIVE")
        # The collection names a port after a managed network's whole name.
        ports = {name.replace("bench-", "") for name in listed}

        def is_whole(name: str) -> bool:
            rules = groups.get(f"bench-{name}", {}).get("security_group_rules", ())
            has_rules = {rule["port_range_min"] for rule in rules}.issuperset(TCP_PORTS)
            return name in active and has_rules and all(f"{name}-{network}" in ports for network in NETWORKS)

        return [name for name in names if not is_whole(name)]

    def provision(self, count: str, flavor: str) -> None:
        if not (missing := self.missing(count)):
            return
        urls = (f"{self.neutron}/networks?name=app&name=db", f"{self.glance}/images", f"{self.nova}/flavors")
        networks, images, flavors = self.pool.map(self.named, urls)
        boot = {"imageRef": images["lab-image"]["id"], "flavorRef": flavors[flavor]["id"]}
        list(self.pool.map(lambda name: self.create(name, networks, boot), missing))
        self.wait_active(missing)

    def provision_balanced(self, count: str, flavor: str) -> None:
        """The load balancer is built while the servers boot."""
        [subnet] = self.listed(f"{self.neutron}/subnets?name={NETWORKS[0]}-v4")
        monitor = {"type": "TCP", "delay": 5, "timeout": 3, "max_retries": 2}
        pool = {"protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "healthmonitor": monitor}
        listeners = [
            {"protocol": "TCP", "protocol_port": port, "default_pool": {"name": f"tcp-{port}", **pool}}
            for port in TCP_PORTS
        ]
        body = {"loadbalancer": {"name": "bench-front", "vip_subnet_id": subnet["id"], "listeners": listeners}}
        building = self.pool.submit(self.call, "POST", f"{self.octavia}/loadbalancers", body)
        self.provision(count, flavor)
        balancer = building.result()["loadbalancer"]
        ports = self.named(f"{self.neutron}/ports?network_id={subnet['network_id']}&fields=name&fields=fixed_ips")
        addresses = [port["fixed_ips"][0]["ip_address"] for name, port in ports.items() if name.startswith("vm-")]

        def wait_unlocked() -> None:
            url = f"{self.octavia}/loadbalancers/{balancer['id']}"
            while self.call("GET", url)["loadbalancer"]["provisioning_status"] != "ACTIVE":
                time.sleep(POLL_SECONDS)

        for made in balancer["pools"]:
            wait_unlocked()
            port = int(made["name"].removeprefix("tcp-"))
            members = [{"address": one, "protocol_port": port, "subnet_id": subnet["id"]} for one in addresses]
            self.call("PUT", f"{self.octavia}/pools/{made['id']}/members", {"members": members})
        wait_unlocked()

    def create(self, name: str, networks: dict[str, Record], boot: Record, hints: Record | None = None) -> str:
        """Returns the ID of the first port."""
        made = self.call("POST", f"{self.neutron}/security-groups", {"security_group": {"name": f"bench-{name}"}})
        group = made["security_group"]["id"]
        rule = {"security_group_id": group, "direction": "ingress", "protocol": "tcp", "remote_ip_prefix": "10.0.0.0/8"}
        rules = [{**rule, "port_range_min": number, "port_range_max": number} for number in TCP_PORTS]
        self.call("POST", f"{self.neutron}/security-group-rules", {"security_group_rules": rules})
        ports = [
            {"name": f"{name}-{network}", "network_id": networks[network]["id"], "security_groups": [group]}
            for network in NETWORKS
        ]
        nics = [{"port": port["id"]} for port in self.call("POST", f"{self.neutron}/ports", {"ports": ports})["ports"]]
        self.call("POST", f"{self.nova}/servers", {"server": {"name": name, "networks": nics, **boot}, **(hints or {})})
        return str(nics[0]["port"])

    def look_shared(self) -> list[list[Record]]:
        self.headers["OpenStack-API-Version"] = "compute 2.15"  # for a soft policy
        urls = [
            f"{self.neutron}/{kind}?fields=id&fields=name" for kind in ("networks", "subnets", "routers", "floatingips")
        ]
        return list(self.pool.map(self.listed, [*urls, f"{self.nova}/os-keypairs", f"{self.nova}/os-server-groups"]))

    def provision_whole(self, count: str, flavor: str) -> None:
        """Makes all or nothing."""
        visible = {network["name"]: network["id"] for network in self.look_shared()[0]}
        if not (missing := self.missing(count)):
            return

        def network(name: str) -> Record:
            made = self.make("network", name=f"bench-{name}")
            return made | {
                "subnet": self.make(
                    "subnet", name=f"bench-{name}-v4", network_id=made["id"], cidr=CIDRS[name], ip_version=4
                )
            }

        key, group = (
            {"name": "bench-deploy", "public_key": PUBLIC_KEY},
            {"name": "bench-spread", "policies": ["soft-anti-affinity"]},
        )
        router = self.pool.submit(
            self.make, "router", name="bench-edge", external_gateway_info={"network_id": visible["public"]}
        )
        app, db, images, flavors, _, made = self.together(
            lambda: network("app"),
            lambda: network("db"),
            lambda: self.named(f"{self.glance}/images"),
            lambda: self.named(f"{self.nova}/flavors"),
            lambda: self.call("POST", f"{self.nova}/os-keypairs", {"keypair": key}),
            lambda: self.call("POST", f"{self.nova}/os-server-groups", {"server_group": group}),
        )
        interface = {"subnet_id": app["subnet"]["id"]}
        joined = self.pool.submit(
            lambda: self.call("PUT", f"{self.neutron}/routers/{router.result()['id']}/add_router_interface", interface)
        )
        boot = {"imageRef": images["lab-image"]["id"], "flavorRef": flavors[flavor]["id"], "key_name": key["name"]}
        hints = {"os:scheduler_hints": {"group": made["server_group"]["id"]}}

        def create(name: str) -> None:
            port = self.create(name, {"app": app, "db": db}, boot, hints)
            joined.result()
            self.make("floatingip", floating_network_id=visible["public"], port_id=port)

        list(self.pool.map(create, missing))
        self.wait_active(missing)

    def teardown_whole(self) -> None:
        networks, subnets, [router], addresses, [key], [group] = self.look_shared()
        [routed] = (subnet["id"] for subnet in subnets if subnet["name"] == "bench-app-v4")

        def delete_all(urls: list[str]) -> None:
            list(self.pool.map(lambda url: self.call("DELETE", url), urls))

        def remove_router() -> None:
            delete_all([f"{self.neutron}/floatingips/{address['id']}" for address in addresses])
            self.call("PUT", f"{self.neutron}/routers/{router['id']}/remove_router_interface", {"subnet_id": routed})
            self.call("DELETE", f"{self.neutron}/routers/{router['id']}")

        routing = self.pool.submit(remove_router)
        self.teardown()
        routing.result()
        own = [f"{self.neutron}/networks/{found['id']}" for found in networks if found["name"].startswith("bench-")]
        delete_all([*own, f"{self.nova}/os-keypairs/{key['name']}", f"{self.nova}/os-server-groups/{group['id']}"])

    def act(self, servers: Collection[Record], action: Record) -> None:
        list(
            self.pool.map(
                lambda server: self.call("POST", f"{self.nova}/servers/{server['id']}/action", action), servers
            )
        )

    def resize(self, flavor: str) -> None:
        servers, flavors = self.pool.map(self.named, (f"{self.nova}/servers", f"{self.nova}/flavors"))
        self.act(servers.values(), {"resize": {"flavorRef": flavors[flavor]["id"]}})
        waiting = set(servers)
        while waiting:
            time.sleep(POLL_SECONDS)
            resized = waiting.intersection(self.named(f"{self.nova}/servers?status=VERIFY_RESIZE"))
            self.act([servers[name] for name in resized], {"confirmResize": None})
            waiting -= resized
        self.wait_active(servers)

    def rebuild(self, image: str) -> None:
        servers, images = self.pool.map(self.named, (f"{self.nova}/servers", f"{self.glance}/images"))
        self.act(servers.values(), {"rebuild": {"imageRef": images[image]["id"]}})
        while self.listed(f"{self.nova}/servers?status=REBUILD"):  # Nova's filter for ACTIVE takes these too
            time.sleep(POLL_SECONDS)

    def survey(self) -> None:
        """Lists, across the cloud, each kind that a survey reports on."""
        owned = "fields=id&fields=name&fields=project_id"
        kinds = ("floatingips", "trunks", "security-groups", "routers", "subnets", "networks")
        ports, servers, projects, *_ = self.pool.map(
            self.listed,
            [
                f"{self.neutron}/ports?{owned}&fields=device_id",
                f"{self.nova}/servers?all_tenants=1",
                f"{self.keystone}/projects",
                *(f"{self.neutron}/{kind}?{owned}" for kind in kinds),
                *(f"{self.cinder}/{kind}/detail?all_tenants=1" for kind in ("volumes", "snapshots")),
            ],
        )
        print(len(ports), "ports,", len(servers), "servers,", len(projects), "projects")

    def teardown(self) -> None:
        servers, ports, groups = self.look()

        def remove_rest(name: str) -> None:
            for network in NETWORKS:
                self.call("DELETE", f"{self.neutron}/ports/{ports[f'{name}-{network}']['id']}")
            self.call("DELETE", f"{self.neutron}/security-groups/{groups[f'bench-{name}']['id']}")

        list(self.pool.map(lambda server: self.call("DELETE", f"{self.nova}/servers/{server['id']}"), servers.values()))
        going, removals = set(servers), []
        while going:
            time.sleep(POLL_SECONDS)
            gone = going.difference(self.named(f"{self.nova}/servers"))
            removals += [self.pool.submit(remove_rest, name) for name in gone]
            going -= gone
        for removal in removals:
            removal.result()

    def detached(self) -> list[str]:
        ports = self.named(f"{self.neutron}/ports?fields=id&fields=name&fields=device_id")
        detached = [port["id"] for port in ports.values() if not port["device_id"]]
        print(len(detached), "ports")
        return detached

    def delete(self) -> None:
        list(self.pool.map(lambda port: self.call("DELETE", f"{self.neutron}/ports/{port}"), self.detached()))

    def inventory(self) -> None:
        """Only a listing with details holds the addresses."""
        hosts = {
            name: {"ansible_host": server["addresses"][NETWORKS[0]][0]["addr"]}
            for name, server in self.named(f"{self.nova}/servers/detail").items()
        }
        print(json.dumps({"bench": list(hosts), "_meta": {"hostvars": hosts}}))


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    getattr(Floor(), "detached" if action == "list" else action)(*arguments)
