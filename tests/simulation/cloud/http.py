"""What the services have in common: routes, errors and pages."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlencode

from tests.lab.api import Record, Records

from .store import Caller, Store

PAGE_SIZE = 1000
FAULT_NAMES = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 409: "conflictingRequest", 413: "overLimit"}

Answer = tuple[int, Record | None]
Handler = Callable[..., Answer]
_routes: dict[tuple[str, str], list[tuple[re.Pattern[str], Handler]]] = defaultdict(list)


class NotImitated(AssertionError):
    """Raised in the test, since any answer would be a guess."""


class Refusal(Exception):
    def __init__(self, status: int, message: str, kind: str = "") -> None:
        self.status, self.message, self.kind = status, message, kind


@dataclass
class Call:
    caller: Caller
    query: dict[str, list[str]]
    body: Any = None
    if_match: str | None = None
    # The project that an admin names in place of the token's. Empty text stands for all.
    acts_for: str | None = None

    @property
    def project_id(self) -> str:
        return self.acts_for or self.caller.project_id

    def owning(self, key: str) -> dict[str, str]:
        """The filter for a listing."""
        return {} if self.acts_for == "" else {key: self.project_id}


def _take_project(call: Call, service: str, method: str) -> None:
    """Each service has its own way to name another project."""
    if "all_tenants" in call.query:
        del call.query["all_tenants"]
        [call.acts_for] = call.query.pop("project_id", [""])
    elif (service, method) == ("neutron", "POST"):
        for part in call.body.values():
            for fields in part if isinstance(part, list) else [part]:
                call.acts_for = fields.pop("project_id", None)
    if call.acts_for not in {None, call.caller.project_id} and not call.caller.is_admin:
        raise Refusal(403, "Policy does not allow this request to be performed.")


def route(service: str, line: str) -> Callable[[Handler], Handler]:
    """`line` is a method and a path, in which each `*` and each group becomes an argument."""

    def register(handler: Handler) -> Handler:
        method, path = line.split()
        _routes[service, method].append((re.compile(path.replace("*", "([^/]+)")), handler))
        return handler

    return register


def serve(store: Store, service: str, method: str, path: str, call: Call) -> Answer:
    for pattern, handler in _routes[service, method]:
        if match := pattern.fullmatch(path):
            try:
                _take_project(call, service, method)
                return handler(store, call, *map(unquote, match.groups()))
            except Refusal as refusal:
                return refusal.status, _fault(service, refusal)
    raise NotImitated(f"{service} {method} {path}")


def _fault(service: str, refusal: Refusal) -> Record:
    if service == "neutron":
        return {"NeutronError": {"type": refusal.kind, "message": refusal.message, "detail": ""}}
    if service == "octavia":
        return {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None}
    if service == "designate":
        return {"code": refusal.status, "type": refusal.kind, "message": refusal.message}
    if service == "keystone":
        return {"error": {"code": refusal.status, "message": refusal.message}}
    if service == "glance":
        return {"message": refusal.message, "code": str(refusal.status)}
    return {FAULT_NAMES.get(refusal.status, "computeFault"): {"code": refusal.status, "message": refusal.message}}


def only(given: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise NotImitated(f"the fields or filters {unknown}")


def page(call: Call, key: str, records: Records, view: Callable[[Record], Record], lost_marker: int = 400) -> Answer:
    if marker := call.query.get("marker"):
        ids = [record["id"] for record in records]
        if marker[0] not in ids:
            raise Refusal(lost_marker, f"marker [{marker[0]}] not found", "NotFound")
        records = records[ids.index(marker[0]) + 1 :]
    size = min(int(call.query.get("limit", [PAGE_SIZE])[0]), PAGE_SIZE)
    body: Record = {key: [view(record) for record in records[:size]]}
    if len(records) >= size:
        position = urlencode({"limit": size, "marker": records[size - 1]["id"]})
        body[f"{key}_links"] = [{"rel": "next", "href": f"/{key}?{position}"}]
    return 200, body
