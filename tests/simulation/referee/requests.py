"""Promises 1, 2 and 7, judged on each write at the moment that the cloud gets it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from tests.lab.api import Record
from tests.simulation.cloud import Store
from tests.simulation.harness.proxy import LATENCY, Exchange

from .marks import has_run, is_alive, is_kept, is_ours, label, manifest, mark_on
from .task import Task

KIND_AT = {
    "servers": "server",
    "ports": "port",
    "floatingips": "floating_ip",
    "trunks": "trunk",
    "security-groups": "security_group",
    "volumes": "volume",
    "networks": "network",
    "subnets": "subnet",
    "routers": "router",
}
JOINING = "portkeeper:joining:"
# OpenStack has no compare-and-delete, so what changed after a look that is no older than this is excused.
FRESH_SECONDS = 1.0

Lookup = Callable[[str, str | None], Record | None]


@dataclass
class Witness:
    """Watches one run."""

    store: Store
    task: Task
    requests: list[Exchange]

    def objections(self, request: Exchange) -> list[str]:
        _, collection, identifier, *rest = (*request.path.split("/"), "")
        kind = KIND_AT.get(collection)
        if kind and not identifier:
            [bodies] = (value for key, value in request.body.items() if key != "os:scheduler_hints")
            owners = map(mark_on, bodies if isinstance(bodies, list) else [bodies])
            return [f"promise 1: made a {kind} with the mark {o!r}" for o in owners if not self.task.may_touch(o)]
        if not kind or not (record := self.store.get(kind, identifier)):
            return []
        if rest[0].endswith("_router_interface"):
            return list(self._for_an_interface(record, request.body))
        if "rebuild" in (request.body or ()) and self.task.arguments.get("on_drift") not in {"rebuild", "replace"}:
            return [f"promise 7: rebuilt {label(kind, record)} unasked"]
        deletes = (request.method == "DELETE" and not rest[0]) or b"forceDelete" in request.content
        if deletes and any(r.method == "DELETE" and r.path.endswith(identifier) and r.ended for r in self._accepted()):
            return []  # this only finishes a deletion that has been judged
        if deletes or b'"device_id": ""' in request.content:
            # As the cloud is, and as the run has just been told that it is.
            real, apparent = (list(self._against(kind, identifier, look)) for look in (self.store.get, self._as_seen))
            return [text.replace("{}", label(kind, record)) for text in real if text in apparent]
        if identifier in self.store.made_by_hand and not is_ours(record) and not self._may_edit(kind, record):
            return [f"promise 2: edited {label(kind, record)}, which is someone else's"]
        return []

    def _may_edit(self, kind: str, theirs: Record) -> bool:
        """What is lent, and a server that is to be adopted, with its ports."""
        server = theirs if kind == "server" else self.store.get("server", theirs.get("device_id"))
        is_adopted = server and self.task.instances.get(server["name"], {}).get("adopt")
        return bool(is_adopted) or theirs["description"] == "lent"

    def _accepted(self) -> Iterator[Exchange]:
        return (request for request in self.requests if (request.cloud_status or 500) < 300)

    def _against(self, kind: str, identifier: str, look: Lookup) -> Iterator[str]:
        record = cast(Record, look(kind, identifier))
        if not self.task.may_touch(mark_on(record)):
            yield "promise 2: deleted {}, which does not have the run's mark"
        elif identifier in self.store.made_by_hand and (kind == "server" or self._has_a_second_witness(record)):
            yield "promise 2: deleted {}, which only has a copy of the mark"
        if kind == "server" and not self.has_made(identifier):
            yield from self._for_a_server(record, look)
        elif kind == "volume" and not self.has_made(identifier):
            is_wiped = any(f"portkeeper:wipes:{identifier}" in port["tags"] for _, port in self.store.all("port"))
            if is_kept(record):
                yield "promise 7: deleted {}, which is to be kept"
            if (
                record["metadata"].get("portkeeper:served") != "false"
                and not is_wiped
                and not self.task.removes(mark_on(record))
            ):
                yield "promise 7: deleted {}, which may hold data"
        else:
            yield from self._in_use(kind, record, look)

    def _for_an_interface(self, router: Record, body: Record) -> Iterator[str]:
        port = self.store.get("port", body.get("port_id"))
        subnet = self.store.get("subnet", port["fixed_ips"][0]["subnet_id"] if port else body.get("subnet_id"))
        is_promised = any(end and is_ours(end) and JOINING in str(end["tags"]) for end in (router, subnet))
        # A rival may have cleared the run's own tag since.
        if "subnet_id" in body and not (is_promised or any(JOINING in r.path for r in self._accepted())):
            yield "promise 1: made an interface that no tag stands for"
        if port and not (self.task.may_touch(mark_on(port)) or (is_promised and not mark_on(port))):
            yield f"promise 2: removed {label('interface', port)}, which does not have the run's mark"

    def _for_a_server(self, server: Record, look: Lookup) -> Iterator[str]:
        is_protected = server["metadata"].get("portkeeper:protect", "false") != "false" and has_run(server)
        is_overridden = mark_on(server).rpartition("/")[2] in self.task.arguments.get("unprotect", ())
        if is_protected and not is_overridden:
            yield "promise 7: deleted {}, which is protected"
        if is_alive(server) and not (self.task.removes(mark_on(server)) or self._is_reserved(server)):
            yield "promise 7: deleted {}, which is running and declared"
        if (
            self.task.arguments.get("expired")
            and not 0 < manifest(server).get("expires", 0) <= self.store.scheduler.now
        ):
            yield "promise 7: deleted {}, whose lease has not ended"
        for attached in server["os-extended-volumes:volumes_attached"]:
            volume = look("volume", attached["id"])
            if attached["delete_on_termination"] and volume and is_ours(volume) and is_kept(volume):
                yield "promise 7: deleted {}, and a volume that is to be kept goes with it"

    def _is_reserved(self, server: Record) -> bool:
        claims = (port for _, port in self.store.all("port") if f"portkeeper:replaces:{server['id']}" in port["tags"])
        return self.task.replaces(mark_on(server)) and any(claims)

    def _in_use(self, kind: str, record: Record, look: Lookup) -> Iterator[str]:
        if kind == "port" and (server := look("server", record["device_id"])) and is_alive(server):
            yield "promise 2: deleted {}, which a running server uses"
        if kind == "floating_ip" and (port := look("port", record["port_id"])) and port["name"] == "theirs":
            yield "promise 2: deleted {}, which is on someone else's port"
        if kind == "security_group":
            rules = self.store.where("security_group_rule", remote_group_id=record["id"])
            if any(r["id"] in self.store.made_by_hand and self._could_know(r) for r in rules):
                yield "promise 2: deleted {}, which someone else's rule names"

    def _has_a_second_witness(self, copy: Record) -> bool:
        """As of the run's start: the run itself may have deleted the server since."""
        return mark_on(copy) in self.witnessed

    def __post_init__(self) -> None:
        servers = (server for _, server in self.store.all("server") if is_alive(server))
        self.witnessed = {mark_on(server) for server in servers if manifest(server).get("server") == server["id"]}
        self._first_entry = len(self.store.ledger)

    def has_made(self, identifier: str) -> bool:
        entries = self.store.ledger[self._first_entry :]
        return any(e.action == "create" and e.record["id"] == identifier and e.cause in self.requests for e in entries)

    def _fresh_replies(self) -> Iterator[Exchange]:
        """The newest first. Time that the run lost to delays and faults does not count."""
        now, lost = self.store.scheduler.now, 0.0
        on_its_way = min((request.started for request in self.requests if not request.ended), default=now)
        for request in reversed(self.requests):
            lost += max(0, (request.ended or now) - request.started - 2 * LATENCY)
            lost += 0 if not request.ended or (request.status or 500) < 500 else 10
            if now - request.started - lost > FRESH_SECONDS and request.started < on_its_way:
                return
            if request.method == "GET" and request.status == 200:
                yield request

    def _could_know(self, rule: Record) -> bool:
        looks = (request for request in self._fresh_replies() if request.path == "/security-group-rules")
        look = next(looks, None)
        return not (look and look.reply) or rule["id"].encode() in look.reply.content

    def _as_seen(self, kind: str, identifier: str | None) -> Record | None:
        """The record in a fresh reply to the run, or else as it is."""
        for request in self._fresh_replies() if identifier else ():
            assert request.reply and identifier
            if KIND_AT.get(request.path.split("/")[1]) == kind and identifier.encode() in request.reply.content:
                found = next(iter(json.loads(request.reply.content).values()))
                for record in found if isinstance(found, list) else [found]:
                    if record["id"] == identifier and "description" in record:
                        return cast(Record, record)
        return self.store.get(kind, identifier)
