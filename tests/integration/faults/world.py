"""A project that holds things we borrow and things that only look like ours, and the checks on it."""

from tests.integration.cleanup.helpers import mark, remaining

OWN_MARKS = {mark("shop"), mark("shop/web-1")}
# What lending a resource may change about it.
LENT_FIELDS = {
    *("device_id", "device_owner", "status", "dns_name", "dns_assignment"),
    *("port_id", "port_details", "fixed_ip_address", "router_id"),
}


def mark_on(record):
    return record["metadata"].get("portkeeper:mark") if "metadata" in record else record["description"]


def records_of(snapshot):
    return {key: record for records in snapshot.values() for key, record in records.items()}


def is_empty(cloud):
    return not cloud.servers() and not remaining(cloud)


class World:
    def __init__(self, cloud):
        self.cloud = cloud
        self.address = cloud.create_floating_ip(description="lent")
        borrowed = (self.address, cloud.create_port(name="lent"), cloud.create("security_group", name="lent"))
        self._borrowed = {record["id"] for record in borrowed}
        self._plant_look_alikes()
        self.start = cloud.snapshot()
        self._foreign = records_of(self.start).keys() - self._borrowed

    def _plant_look_alikes(self):
        cloud, elsewhere = self.cloud, mark("shop2/web-1")
        for description in (mark("SHOP/web-1"), mark("shop/web-10"), "portkeeper/2 shop/web-1"):
            cloud.create_port(name="web-1-app", description=description)
        cloud.create("trunk", port_id=cloud.create_port(name="web-1-app")["id"], name="web-1-app")
        cloud.create("security_group", name="shop-web")
        cloud.create("security_group", name="shop-web-1", description=elsewhere)
        cloud.create_floating_ip()
        cloud.create_volume("web-1-boot", metadata={"portkeeper:deployment": "shop", "portkeeper:volume": "boot"})
        port = cloud.create_port(name="web-1-app", description=elsewhere)
        cloud.boot("web-1", [port], metadata={"portkeeper:mark": elsewhere})

    def check_harmless(self, writes):
        """Assert that nothing foreign or borrowed was harmed and that all else is marked. Return the snapshot."""
        for write in writes:
            assert not [key for key in self._foreign if key in write.path or key.encode() in write.content], write
        snapshot = self.cloud.snapshot()
        before, now = records_of(self.start), records_of(snapshot)
        for key, record in before.items():
            assert key in now, f"{record.get('name')} {key} was deleted"
            fields = record.keys() - (LENT_FIELDS if key in self._borrowed else set())
            assert {field: now[key][field] for field in fields} == {field: record[field] for field in fields}
        assert [now[key] for key in now.keys() - before.keys() if mark_on(now[key]) not in OWN_MARKS] == []
        return snapshot

    def describe(self, snapshot):
        """One line for each resource that is ours or lent, with names for IDs, so that a duplicate shows twice."""
        records = records_of(snapshot)

        def name(key):
            return records[key]["name"] if key else "nothing"

        def rules(group):
            return sorted(rule["port_range_min"] for rule in group["security_group_rules"] if rule["port_range_min"])

        def port(record):
            groups = sorted(map(name, record["security_groups"]))
            extras = [*record["tags"], *(pair["ip_address"] for pair in record["allowed_address_pairs"])]
            return f"port {record['name']} on {name(record['device_id'])} in {' '.join(groups + extras)}"

        def server(record):
            metadata = [f"{key}={value}" for key, value in record["metadata"].items() if ":" not in key]
            words = (record["name"], record["status"], *record["tags"], *metadata, record["description"])
            return "server " + " ".join(filter(None, words))

        def subports(record):
            return sorted(item["segmentation_id"] for item in record["sub_ports"])

        lines = {
            "servers": server,
            "ports": port,
            "security_groups": lambda record: f"group {record['name']} {rules(record)}",
            "floating_ips": lambda record: f"address ({record['description']}) on {name(record['port_id'])}",
            "trunks": lambda record: f"trunk on {name(record['port_id'])} {subports(record)}",
            "volumes": lambda record: f"volume {record['name']} {record['status']}",
        }
        return sorted(
            lines[kind](record)
            for kind, of_kind in snapshot.items()
            for key, record in of_kind.items()
            if key not in self._foreign
        )
