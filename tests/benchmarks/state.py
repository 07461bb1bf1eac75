"""Put the lab's cloud into a known state through its databases, where the API would take many minutes."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path

from tests.lab.api import Api, Record
from tests.lab.layout import Lab, LabError
from tests.lab.projects import create_network

DATABASES = ("neutron.db", "nova.db", "nova_api.db", "nova_cell0.db", "placement.db", "octavia.db")
PORT_TABLES = ("ipallocations", "ml2_port_bindings", "portdnses", "portsecuritybindings", "securitygroupportbindings")
CROWD_CIDR = ip_network("10.64.0.0/16")
FIRST_CLONE_ADDRESS = 256
OWN_FIELDS = {"id", "name", "description", "mac_address", "fixed_ips", "dns_assignment", "created_at", "updated_at"}


def copy_databases(source: Path, target: Path) -> None:
    """SQLite's backup is one transaction, so either side may belong to a running service."""
    target.mkdir(exist_ok=True)
    for name in DATABASES:
        with closing(sqlite3.connect(source / name)) as old, closing(sqlite3.connect(target / name, 120)) as new:
            old.backup(new)


def add_orphans(lab: Lab, api: Api, count: int) -> None:
    """Marked ports, a day old and two to an instance, on a network of their own."""
    network = create_network(api, "crowd", {"crowd-v4": str(CROWD_CIDR)})
    model = api.create("port", network_id=network["id"], fixed_ips=[{"ip_address": str(CROWD_CIDR[9])}])
    with closing(sqlite3.connect(lab.data / "neutron.db", 120)) as database, database:
        database.row_factory = sqlite3.Row
        spare = clone_port(database, model["id"], count + 1)[-1]
    seen, clone = (api.get("port", port_id) or {} for port_id in (model["id"], spare))
    if differing := [key for key in seen.keys() - OWN_FIELDS if seen[key] != clone.get(key)]:
        raise LabError(f"a cloned port differs from its model in {differing}")
    for port_id in (model["id"], spare):
        api.request("DELETE", "neutron", f"/ports/{port_id}")


def clone_port(database: sqlite3.Connection, model_id: str, count: int) -> list[str]:
    def rows(table: str, column: str, value: object) -> list[Record]:
        return [dict(row) for row in database.execute(f"SELECT * FROM {table} WHERE {column} = ?", [value])]

    def insert(table: str, row: Record, changes: Record) -> int | None:
        values = [changes.get(column, value) for column, value in row.items()]
        return database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values).lastrowid

    [port] = rows("ports", "id", model_id)
    [attributes] = rows("standardattributes", "id", port["standard_attr_id"])
    dependents = [(table, row) for table in PORT_TABLES for row in rows(table, "port_id", model_id)]
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d %H:%M:%S}.000000"
    ids = [str(uuid.uuid4()) for _ in range(count)]
    for index, port_id in enumerate(ids):
        instance = f"gone-{index // 2}"
        common = {"description": f"portkeeper/1 old/{instance}", "created_at": yesterday, "updated_at": yesterday}
        own = {
            "id": port_id,
            "name": f"{instance}-{index % 2}",
            "mac_address": "fa:16:3f:" + index.to_bytes(3).hex(":"),
            "standard_attr_id": insert("standardattributes", attributes, {"id": None, **common}),
        }
        insert("ports", port, own)
        for table, row in dependents:
            insert(table, row, {"port_id": port_id, "ip_address": str(CROWD_CIDR[FIRST_CLONE_ADDRESS + index])})
    return ids
