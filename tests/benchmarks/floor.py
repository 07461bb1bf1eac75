"""The floor: the benchmarks' work by bare API calls. It marks nothing, proves nothing and survives no fault.

    floor.py provision COUNT FLAVOR | teardown | list | delete | inventory

It is a script on the standard library alone, so that it starts at once.
"""

import http.client
import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Record = dict[str, Any]

NETWORKS = ("app", "db")
TCP_PORTS = (22, 443)
THREADS = 8  # the collection's default concurrency
POLL_SECONDS = 0.5


class Floor:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(THREADS)
        self.local = threading.local()
        self.headers = {"Content-Type": "application/json"}
        auth = json.loads(Path(os.environ["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]["lab"]["auth"]
        domain = {"domain": {"id": "default"}}
        user = {"name": auth["username"], "password": auth["password"], **domain}
        identity = {"methods": ["password"], "password": {"user": user}}
        login = {"identity": identity, "scope": {"project": {"name": auth["project_name"], **domain}}}
        catalog = self.call("POST", auth["auth_url"] + "/auth/tokens", {"auth": login})["token"]["catalog"]
        urls = {service["type"]: service["endpoints"][0]["url"] for service in catalog}
        self.neutron, self.nova, self.glance = urls["network"] + "/v2.0", urls["compute"], urls["image"] + "/v2"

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

    def named(self, url: str) -> dict[str, Record]:
        """Every page of a listing, by name."""
        key = urlsplit(url).path.removesuffix("/detail").rpartition("/")[2].replace("-", "_")
        found: dict[str, Record] = {}
        while url:
            page = self.call("GET", url)
            found |= {record["name"]: record for record in page[key]}
            url = next((link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next"), "")
        return found

    def look(self, server_filter: str = "") -> list[dict[str, Record]]:
        urls = (
            f"{self.nova}/servers{server_filter}",
            f"{self.neutron}/ports?fields=id&fields=name",
            f"{self.neutron}/security-groups?fields=id&fields=name&fields=security_group_rules",
        )
        return list(self.pool.map(self.named, urls))

    def provision(self, count: str, flavor: str) -> None:
        names = [f"vm-{index}" for index in range(int(count))]
        active, ports, groups = self.look("?status=ACTIVE")

        def is_whole(name: str) -> bool:
            rules = groups.get(f"bench-{name}", {}).get("security_group_rules", ())
            has_rules = {rule["port_range_min"] for rule in rules}.issuperset(TCP_PORTS)
            return name in active and has_rules and all(f"{name}-{network}" in ports for network in NETWORKS)

        missing = [name for name in names if not is_whole(name)]
        if not missing:
            return
        urls = (f"{self.neutron}/networks?name=app&name=db", f"{self.glance}/images", f"{self.nova}/flavors")
        networks, images, flavors = self.pool.map(self.named, urls)
        boot = {"imageRef": images["lab-image"]["id"], "flavorRef": flavors[flavor]["id"]}
        list(self.pool.map(lambda name: self.create(name, networks, boot), missing))
        while not self.named(f"{self.nova}/servers?status=ACTIVE").keys() >= set(names):
            time.sleep(POLL_SECONDS)

    def create(self, name: str, networks: dict[str, Record], boot: Record) -> None:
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
        self.call("POST", f"{self.nova}/servers", {"server": {"name": name, "networks": nics, **boot}})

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
