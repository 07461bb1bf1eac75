"""A project as a test sees it. Its requests take no time, so a hand edit is one step."""

import json
from collections.abc import Mapping
from http.client import HTTPMessage
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import pytest

from tests.lab.api import ApiError
from tests.lab.layout import Lab
from tests.simulation.cloud import Call, Caller, Store, serve
from tests.simulation.cloud.store import cause
from tests.support.cloud import Cloud
from tests.support.messages import VERSION_AND_PROJECT

NO_LAB = Lab(Path(), 0, "simulated-password", "")


class SimulatedCloud(Cloud):
    def __init__(self, store: Store, project_id: str, name: str = "lab") -> None:
        self.lab, self.store, self.project_id, self.name = NO_LAB, store, project_id, name
        self.project = store.tables["project"][project_id]["name"]
        self.caller = Caller(project_id, name)

    def as_user(self, name: str) -> "SimulatedCloud":
        return SimulatedCloud(self.store, self.project_id, f"lab-{name}")

    @property
    def auth(self) -> dict[str, str]:
        pytest.skip("lab only: it needs a real login")

    def _send(
        self, method: str, service: str, path: str, body: object, extra: Mapping[str, str] | None = None
    ) -> tuple[Any, HTTPMessage]:
        location, _, query = VERSION_AND_PROJECT.sub("", path).partition("?")
        fields = None if isinstance(body, bytes) else json.loads(json.dumps(body))
        call = Call(self.caller, parse_qs(query, keep_blank_values=True), fields, (extra or {}).get("If-Match"))
        call.acts_for = "" if "X-Auth-All-Projects" in (extra or ()) else None
        self.store.hand_writes += method != "GET"
        token = cause.set(None)  # a test may be in the midst of a run's request
        try:
            status, reply = serve(self.store, service, method, location, call)
        finally:
            cause.reset(token)
        if status >= 300:
            raise ApiError(f"{method} {service} {path}", status, json.dumps(reply))
        return json.loads(json.dumps(reply)), HTTPMessage()
