"""What the collection's transport talks to, in place of keystoneauth's session."""

import json as jsonlib
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from keystoneauth1.exceptions import ConnectFailure

from tests.simulation.cloud import Caller
from tests.simulation.engine.scheduler import Scheduler
from tests.support.messages import Client

from .proxy import Exchange, SimulatedProxy

ENDPOINTS = {
    "compute": "sim://nova/v2.1",
    "network": "sim://neutron",
    "block-storage": "sim://cinder/v3",
    "image": "sim://glance",
    "load-balancer": "sim://octavia",
    "dns": "sim://designate",
    "identity": "sim://keystone/v3",
}


@dataclass
class Response:
    request: Exchange
    status_code: int
    headers: Message
    content: bytes

    @property
    def reason(self) -> str:
        return HTTPStatus(self.status_code).phrase

    def json(self, **options: Any) -> Any:
        return jsonlib.loads(self.content, **options)


class Session:
    def __init__(self, proxy: SimulatedProxy, client: Client, caller: Caller) -> None:
        self._proxy, self._client, self._caller = proxy, client, caller
        self.project_id, self.is_admin = caller.project_id, caller.is_admin

    def endpoint(self, service_type: str) -> str | None:
        return ENDPOINTS.get(service_type)

    def request(
        self, url: str, method: str, *, json: object, headers: Mapping[str, str], timeout: float, **_options: object
    ) -> Response:
        proxy, parts, sent = self._proxy, urlsplit(url), Message()
        for name, value in {**headers, "X-Auth-Token": "simulated-token", "Content-Type": "application/json"}.items():
            sent[name] = value
        content = b"" if json is None else jsonlib.dumps(json).encode()
        request = Exchange(
            *(method, parts.netloc, parts.path, parts.query, sent, content, self._client, proxy.closed),
            started=Scheduler.active.now,
            caller=self._caller,
        )
        if not (reply := proxy.send(request, timeout)):
            raise ConnectFailure("the connection was closed" if request.ended else "the request timed out")
        return Response(request, reply.status, reply.headers, reply.content)
