"""Copy a server with all that it has, or a whole project, in the databases. The copies are only fit to be read."""

import re
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from tests.lab.api import Record
from tests.lab.layout import Lab

DATABASES = ("neutron", "nova", "nova_api")
# No listing reads them.
SKIPPED = re.compile(r"shadow_|sqlite_|instance_actions|instance_id_mappings|request_specs|quota|reservations|ipam")
ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# What may differ in a copy: an ID, a project's ID, a MAC or IPv4 address, or an instance's name.
TOKEN = re.compile(rf"({ID}|[0-9a-f]{{32}}|(?:[0-9a-f]{{2}}:){{5}}[0-9a-f]{{2}}|(?:\d+\.){{3}}\d+|vm-\d+)")


class Row(NamedTuple):
    database: str
    table: str
    values: Record


@dataclass
class Model:
    ids: set[str]
    rows: list[Row]

    def column(self, name: str) -> set[str]:
        return {row.values[name] for row in self.rows if name in row.values}


class Copier:
    def __init__(self, databases: Mapping[str, sqlite3.Connection]) -> None:
        self.databases = databases
        self.taken = {row[0] for row in databases["neutron"].execute("SELECT ip_address FROM ipallocations")}
        self.hosts: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(256))
        self.macs = count()
        self.parts: dict[str, list[str]] = {}

    def model(self, *ids: str) -> Model:
        """The rows that name one of the IDs, those that name these in turn, and so on."""
        rest, model = list(self._rows()), Model(set(ids), [])
        while found := [row for row in rest if not model.ids.isdisjoint(row.values.values())]:
            rest = [row for row in rest if model.ids.isdisjoint(row.values.values())]
            model.rows += found
            model.ids |= {own for own in model.column("id") | model.column("uuid") if isinstance(own, str)}
        numbers = model.column("standard_attr_id")
        attributes = [row for row in rest if row.table == "standardattributes" and row.values["id"] in numbers]
        tags = [row for row in rest if row.table == "tags" and row.values.get("standard_attr_id") in numbers]
        return Model(model.ids, [*attributes, *model.rows, *tags])

    def copy(self, model: Model, changes: Mapping[str, str], only: Iterable[str] = DATABASES) -> None:
        """The copy gets IDs and addresses of its own, unless `changes` gives them."""
        new = {old: str(uuid.uuid4()) for old in model.ids}
        new |= {old: "fa:16:3f:" + next(self.macs).to_bytes(3).hex(":") for old in model.column("mac_address")}
        new |= {old: self._address_near(old) for old in model.column("ip_address")}
        new |= changes
        numbers: dict[int, int | None] = {}
        for database, table, old in model.rows:
            if database not in only:
                continue
            values = {
                name: self._changed(value, new) if isinstance(value, str) else value for name, value in old.items()
            }
            if isinstance(old.get("id"), int):
                values["id"] = None
            if "standard_attr_id" in old:
                values["standard_attr_id"] = numbers[old["standard_attr_id"]]
            insert = f'INSERT INTO "{table}" VALUES ({",".join("?" * len(values))})'
            number = self.databases[database].execute(insert, list(values.values())).lastrowid
            if table == "standardattributes":
                numbers[old["id"]] = number

    def _changed(self, text: str, new: Mapping[str, str]) -> str:
        if text not in self.parts:
            self.parts[text] = TOKEN.split(text)
        return "".join([new.get(part, part) for part in self.parts[text]])

    def _address_near(self, old: str) -> str:
        """A free one in the same /16."""
        prefix = old.rsplit(".", 2)[0]
        addresses = (f"{prefix}.{host // 256}.{host % 256}" for host in self.hosts[prefix])
        return next(address for address in addresses if address not in self.taken)

    def _rows(self) -> Iterator[Row]:
        for name, database in self.databases.items():
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                if not SKIPPED.match(table):
                    yield from (Row(name, table, dict(row)) for row in database.execute(f'SELECT * FROM "{table}"'))


@contextmanager
def copier(lab: Lab) -> Iterator[Copier]:
    databases = {name: sqlite3.connect(lab.data / f"{name}.db", 120) for name in DATABASES}
    try:
        for database in databases.values():
            database.row_factory = sqlite3.Row
        yield Copier(databases)
        for database in databases.values():
            database.commit()
    finally:
        for database in databases.values():
            database.close()
