"""Makes a random project through the API, as another tool would, and describes one without its IDs."""

from ipaddress import ip_network
from random import Random
from typing import Any

from tests.lab.api import KINDS, Record
from tests.support.cloud import Cloud, comparable

ODD_NAMES = ("", "twin", "twin", "a: {{ b }} #c", " padded ", "no", "1.10", "x[1:2], y", "gr\u00fc\u00df")
# Each resource has a tag that begins so, by which it is known in both projects.
LABEL = "is-"


def add_what_is_only_borrowed(cloud: Cloud) -> None:
    cloud.create_keypair("deploy")
    cloud.create("server_group", name="spread", policy="soft-anti-affinity")
    cloud.create("address_group", name="office", addresses=["192.0.2.0/24"])


class Builder:
    def __init__(self, cloud: Cloud, random: Random, *, odd_names: bool) -> None:
        self.cloud, self.random, self._odd_names = cloud, random, odd_names
        self._number = 0
        # The fixed and MAC addresses that were asked for.
        self.chosen: set[str] = set()
        self._routed: set[str] = set()

    def _next(self) -> int:
        self._number += 1
        return self._number

    def _maybe(self, **fields: object) -> Record:
        return {key: value for key, value in fields.items() if self.random.random() < 0.35}

    def _name(self, kind: str) -> str:
        return (
            self.random.choice(ODD_NAMES) if self._odd_names and self.random.random() < 0.5 else f"{kind}{self._next()}"
        )

    def _make(self, kind: str, **fields: object) -> Record:
        made = self.cloud.create(kind, name=self._name(kind), **fields, **self._maybe(description="made by hand, 1/2"))
        self.cloud.request("PUT", "neutron", f"{KINDS[kind].path}/{made['id']}/tags/{LABEL}{self._next()}")
        return made

    def _address(self, subnet: Record) -> str:
        """Below the subnet's pool."""
        self.chosen.add(address := str(ip_network(subnet["cidr"])[1 + self._next()]))
        return address

    def build(self) -> None:
        self._groups = self._make_groups()
        networks = [self._network() for _ in range(self.random.randint(1, 3))]
        self._routers([subnet for _, subnets in networks for subnet in subnets])
        # Each network gets a server, since an import takes none that nothing leads to.
        for first in (*networks, *self.random.choices(networks, k=self.random.randint(0, 2))):
            self._server([first, *self.random.choices(networks, k=self.random.randint(0, 2))], networks)

    def _make_groups(self) -> list[str]:
        cloud, random = self.cloud, self.random
        groups = [self._make("security_group", **self._maybe(stateful=False)) for _ in range(random.randint(1, 3))]
        for group in groups:
            for rule in group["security_group_rules"][: random.choice((0, 0, 1, 2))]:
                cloud.delete("security_group_rule", rule["id"])
            for _ in range(random.randint(0, 4)):
                low = 100 + self._next()
                traffic = [
                    {
                        "protocol": random.choice(("tcp", "udp", "6")),
                        "port_range_min": low,
                        "port_range_max": low + random.randint(0, 1),
                    },
                    {"protocol": "icmp", "port_range_min": low % 256, **self._maybe(port_range_max=0)},
                    {"protocol": str(140 + low % 100)},
                ]
                remotes = [
                    {},
                    {"remote_ip_prefix": "192.0.2.0/24"},
                    {"remote_ip_prefix": "2001:db8::/32", "ethertype": "IPv6"},
                    {"remote_group_id": random.choice(groups)["id"], **self._maybe(ethertype="IPv6")},
                    {"remote_address_group_id": cloud.id("address_group", "office")},
                ]
                fields = (
                    random.choice(traffic) | random.choice(remotes) | self._maybe(direction="egress", description="why")
                )
                cloud.create("security_group_rule", security_group_id=group["id"], **fields)
        return [group["id"] for group in groups]

    def _network(self) -> tuple[Record, list[Record]]:
        settings = self._maybe(mtu=1400, port_security_enabled=False, dns_domain="example.org.")
        network, subnets = self._make("network", **settings), []
        for _ in range(self.random.choice((1, 1, 2))):
            base = f"10.{50 + self._next() % 200}"
            fields = self._maybe(
                gateway_ip=f"{base}.255.254",
                enable_dhcp=False,
                dns_nameservers=["192.0.2.54", "192.0.2.53"],
                host_routes=[{"destination": "172.16.0.0/24", "nexthop": f"{base}.255.253"}],
            )
            pools = [{"start": f"{base}.16.0", "end": f"{base}.250.0"}]
            cidr = {"cidr": f"{base}.0.0/16", "ip_version": 4, "allocation_pools": pools}
            subnets.append(self._make("subnet", network_id=network["id"], **cidr, **fields))
        if self._maybe(v6=True):
            mode = self.random.choice(("slaac", "dhcpv6-stateful", None))
            modes = {"ipv6_address_mode": mode, "ipv6_ra_mode": mode}
            self._make("subnet", network_id=network["id"], cidr=f"2001:db8:{self._next()}::/64", ip_version=6, **modes)
        return network, subnets

    def _routers(self, subnets: list[Record]) -> None:
        cloud, random = self.cloud, self.random
        gateway = {"external_gateway_info": {"network_id": cloud.id("network", "public")}}
        for is_first in (True, False)[: random.randint(0, 2)]:
            router = self._make("router", **(gateway if is_first else {}))
            joined = random.sample(subnets, random.randint(1, len(subnets)))
            for subnet in joined:
                end = {"subnet_id": subnet["id"]}
                if not is_first:
                    fixed_ips = [{"ip_address": self._address(subnet)}]
                    end = {
                        "port_id": cloud.create(
                            "port", network_id=subnet["network_id"], fixed_ips=fixed_ips, security_groups=[]
                        )["id"]
                    }
                cloud.join_router(router["id"], **end)
                self._routed.update([subnet["id"]] if is_first else [])
            if self._maybe(routes=True):
                cloud.update(
                    "router",
                    router["id"],
                    routes=[{"destination": "172.17.0.0/24", "nexthop": self._address(joined[0])}],
                )

    def _port(self, network: Record, subnets: list[Record], *, is_vip: bool = False) -> Record:
        random = self.random
        fields = self._maybe(
            qos_policy_id=self.cloud.id("qos_policy", "lab-qos"),
            dns_domain="ports.example.",
            admin_state_up=False,
            extra_dhcp_opts=[{"opt_name": "mtu", "opt_value": "1400", "ip_version": 4}],
            mac_address=f"52:54:00:00:{self._next() // 256:02x}:{self._number % 256:02x}",
            port_security_enabled=not network["port_security_enabled"],
        )
        self.chosen.add(fields.get("mac_address", ""))
        if fields.get("port_security_enabled", network["port_security_enabled"]):
            fields |= {"security_groups": random.sample(self._groups, random.randint(0, len(self._groups)))}
        if is_vip or self._maybe(chosen=True):
            fields["fixed_ips"] = [
                {"ip_address": self._address(random.choice(subnets))} for _ in range(random.randint(1, 2))
            ]
        elif self._maybe(subnet=True):
            fields["fixed_ips"] = [{"subnet_id": random.choice(subnets)["id"]}]
        return self._make("port", network_id=network["id"], **fields)

    def _add_floating_ips(self, port: Record) -> None:
        for fixed in port["fixed_ips"]:
            if fixed["subnet_id"] in self._routed and self.random.random() < 0.6:
                self.cloud.create_floating_ip(
                    port, fixed_ip_address=fixed["ip_address"], **self._maybe(description="www")
                )

    def _nic(self, network: Record, subnets: list[Record], networks: list[tuple[Record, list[Record]]]) -> Record:
        port = self._port(network, subnets)
        self._add_floating_ips(port)
        if port["port_security_enabled"] and self._maybe(vip=True):
            self._add_floating_ips(vip := self._port(network, subnets, is_vip=True))
            pair = {"ip_address": vip["fixed_ips"][0]["ip_address"], **self._maybe(mac_address="00:00:5e:00:01:01")}
            self.cloud.update("port", port["id"], allowed_address_pairs=[pair, {"ip_address": "172.18.0.0/16"}])
        if self.random.random() < 0.2:
            vlans = self.random.sample(range(1, 4095), self.random.randint(0, 2))
            lines = [
                {
                    "port_id": self._port(*self.random.choice(networks))["id"],
                    "segmentation_type": "vlan",
                    "segmentation_id": n,
                }
                for n in vlans
            ]
            self.cloud.create("trunk", name=self._name("trunk"), port_id=port["id"], sub_ports=lines)
        return port

    def _volume(self, index: int, **fields: object) -> Record:
        fields |= self._maybe(volume_type="ssd", description="a disk")
        volume = self.cloud.create_volume(self._name("volume"), self._next(), **fields)
        device = {"uuid": volume["id"], "source_type": "volume", "destination_type": "volume", "boot_index": index}
        return device | self._maybe(delete_on_termination=True)

    def _server(self, on: list[tuple[Record, list[Record]]], networks: list[tuple[Record, list[Record]]]) -> None:
        cloud, random, image_id = self.cloud, self.random, self.cloud.id("image", "lab-image")
        nics = [{"port": self._nic(*network, networks)["id"]} for network in on]
        local = {"uuid": image_id, "source_type": "image", "destination_type": "local", "boot_index": 0}
        root = self._volume(0, imageRef=image_id) if self._maybe(on_volume=True) else local
        name = self._name("server").strip() or "server"
        server = {
            "name": name,
            "flavorRef": cloud.id("flavor", random.choice(("small", "medium"))),
            "imageRef": image_id if root is local else "",
            "networks": nics + [{"uuid": on[0][0]["id"]}] * len(self._maybe(novas=True)),
            "block_device_mapping_v2": [root, *(self._volume(-1) for _ in range(random.randint(0, 2)))],
            "tags": [f"{LABEL}{self._next()}", *self._maybe(red=True)],
            **self._maybe(
                key_name="deploy",
                config_drive=True,
                description=random.choice((name, " front ")),
                metadata=self._maybe(role="web", motd="one\ntwo\n", empty="", note="{{ 1 }}"),
            ),
        }
        hints = self._maybe(group=cloud.id("server_group", "spread"))
        made = cloud.request("POST", "nova", "/servers", {"server": server, "os:scheduler_hints": hints})["server"]
        assert cloud.wait_for("server", made, "ACTIVE", "ERROR")["status"] == "ACTIVE"


def described(cloud: Cloud, chosen: set[str], *, with_names: bool) -> Any:
    """All that the servers have or lead to. What the cloud chooses freely is left out, and so are our marks."""
    kinds = ("network", "subnet", "router", "security_group", "port", "address_group", "qos_policy")
    records = {record["id"]: record for kind in kinds for record in cloud.list(kind)}

    def tags(record: Record) -> list[str]:
        return [tag for tag in record["tags"] if not tag.startswith("portkeeper:")]

    def label(key: str | None) -> object:
        return key and (tags(records[key]) or records[key]["name"])

    def fields(record: Record, *names: str) -> Record:
        name = record["name"] if with_names and tags(record) else None
        return {"name": name, "tags": tags(record), **{key: record[key] for key in names}}

    def addresses(port: Record) -> object:
        public = {address["fixed_ip_address"] for address in cloud.floating_ips(port_id=port["id"])}
        listed = [(f["subnet_id"], f["ip_address"]) for f in port["fixed_ips"]]
        # Neutron gives every port an address by SLAAC, which the simulation does only unasked.
        listed = [(subnet, ip) for subnet, ip in listed if records[subnet]["ipv6_address_mode"] != "slaac"]
        return [(label(subnet), ip in chosen and ip, ip in public) for subnet, ip in listed]

    def port(record: Record) -> Record:
        pairs = [
            (p["ip_address"], p["mac_address"] != record["mac_address"] and p["mac_address"])
            for p in record["allowed_address_pairs"]
        ]
        trunks = [
            [[s["segmentation_id"], port(records[s["port_id"]])] for s in t["sub_ports"]]
            for t in cloud.trunks(port_id=record["id"])
        ]
        return fields(record, "admin_state_up", "port_security_enabled", "dns_domain", "extra_dhcp_opts") | {
            "refers": [
                label(key) for key in (record["network_id"], record["qos_policy_id"], *record["security_groups"])
            ],
            "mac": record["mac_address"] in chosen and record["mac_address"],
            "addresses": addresses(record),
            "pairs": pairs,
            "trunks": comparable(trunks),
        }

    def rule(record: Record) -> object:
        traffic = [record[key] for key in ("direction", "ethertype", "protocol", "port_range_min", "port_range_max")]
        remotes = [label(record[key]) for key in ("remote_group_id", "remote_address_group_id")]
        return str([*traffic, *remotes, record["remote_ip_prefix"], record["description"] or ""])

    def server(record: Record) -> Record:
        volumes = [v for v in cloud.volumes() if any(a["server_id"] == record["id"] for a in v["attachments"])]
        volumes.sort(key=lambda volume: volume["attachments"][0]["device"])
        return fields(record, "flavor", "image", "key_name", "config_drive") | {
            # Nova's default is the name.
            "description": record["description"] if record["description"] == " front " else None,
            "metadata": {key: value for key, value in record["metadata"].items() if not key.startswith("portkeeper:")},
            "grouped": any(record["id"] in group["members"] for group in cloud.list("server_group")),
            "volumes": str(
                [
                    (with_names and v["name"], v["size"], v["volume_type"], v["description"], v["bootable"])
                    for v in volumes
                ]
            ),
            "ports": [port(nic) for nic in cloud.ports(device_id=record["id"])],
        }

    def made(kind: str) -> list[Record]:
        return [record for record in cloud.own(kind) if tags(record)]

    used = {key for record in cloud.ports() for key in record["security_groups"]}
    subnet_fields = (
        "cidr",
        "gateway_ip",
        "allocation_pools",
        "enable_dhcp",
        "host_routes",
        "ipv6_address_mode",
        "ipv6_ra_mode",
    )
    return comparable(
        {
            "servers": [server(record) for record in cloud.servers()],
            "vips": [port(record) for record in made("port") if record["status"] == "DOWN"],
            "networks": [fields(record, "mtu", "port_security_enabled", "dns_domain") for record in made("network")],
            "subnets": [
                fields(record, *subnet_fields)
                | {"in": label(record["network_id"]), "dns": str(record["dns_nameservers"])}
                for record in made("subnet")
            ],
            "routers": [
                fields(record, "routes", "external_gateway_info")
                | {"at": [p["fixed_ips"][0]["ip_address"] for p in cloud.own("port", device_id=record["id"])]}
                for record in made("router")
            ],
            "groups": [
                fields(record, "stateful") | {"rules": list(map(rule, record["security_group_rules"]))}
                for record in made("security_group")
                if record["id"] in used
            ],
        }
    )
