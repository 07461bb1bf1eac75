"""Requests and replies as they pass through the proxy."""

import json
import re
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qs, urlencode

VERSION_AND_PROJECT = re.compile(r"^/v\d[\d.]*(/[0-9a-f]{32})?(?=/|$)")


@dataclass(eq=False)
class Client:
    """A process that uses the proxy."""

    env: dict[str, str]
    requests: list["Request"] = field(default_factory=list)
    send_signal: Callable[[signal.Signals], None] | None = None


@dataclass(eq=False, repr=False)
class Request:
    method: str
    service: str  # keystone, neutron, nova, glance, cinder, ...
    url_path: str
    query_string: str
    headers: Message
    content: bytes
    client: Client
    proxy_closed: threading.Event
    status: int | None = None  # what the client got, if anything
    cloud_status: int | None = None  # what the cloud answered, if it was asked
    cloud_query_string: str | None = None  # what the cloud gets in place of the client's query
    started: float = field(default_factory=time.monotonic)

    @property
    def path(self) -> str:
        """Without the API's version and the project's ID: /ports, /servers/detail, /volumes/ID."""
        return VERSION_AND_PROJECT.sub("", self.url_path).rstrip("/") or "/"

    @property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(self.query_string, keep_blank_values=True)

    @property
    def cloud_query(self) -> dict[str, list[str]]:
        if self.cloud_query_string is None:
            return self.query
        return parse_qs(self.cloud_query_string, keep_blank_values=True)

    @property
    def body(self) -> Any:
        return json.loads(self.content) if self.content and "json" in self.headers.get_content_type() else None

    @property
    def is_write(self) -> bool:
        return self.method not in {"GET", "HEAD"} and not (self.service == "keystone" and self.path == "/auth/tokens")

    def send_query(self, query: dict[str, list[str]]) -> None:
        self.cloud_query_string = urlencode(query, doseq=True)

    def matches(self, pattern: str) -> bool:
        """Match a glob such as `POST /ports` or `DELETE /servers/*`, or with the service first: `nova GET /limits`."""
        line = f"{self.method} {self.path}"
        return fnmatchcase(line, pattern) or fnmatchcase(f"{self.service} {line}", pattern)

    def __repr__(self) -> str:
        query = f"?{self.query_string}" if self.query_string else ""
        return f"<{self.service} {self.method} {self.path}{query} {self.status}>"


@dataclass
class Reply:
    status: int
    headers: Message
    content: bytes

    @classmethod
    def of(cls, status: int, content: bytes, content_type: str = "application/json") -> "Reply":
        headers = Message()
        headers["Content-Type"] = content_type
        headers["Date"] = formatdate(usegmt=True)
        return cls(status, headers, content)

    @classmethod
    def error(cls, request: Request, status: int, message: str) -> "Reply":
        """An error in the form that the request's service uses."""
        if request.service == "neutron":
            body: object = {"NeutronError": {"type": "InjectedFault", "message": message, "detail": ""}}
        else:
            key = "error" if request.service == "keystone" else "computeFault"
            body = {key: {"code": status, "message": message}}
        return cls.of(status, json.dumps(body).encode())

    def set_header(self, name: str, value: str) -> None:
        del self.headers[name]
        self.headers[name] = value

    def edit(self, change: Callable[[Any], Any]) -> "Reply":
        """Pass a successful JSON body to `change`, which edits it in place or returns another."""
        if self.status < 400 and self.content and "json" in self.headers.get_content_type():
            body = json.loads(self.content)
            changed = change(body)
            self.content = json.dumps(body if changed is None else changed).encode()
        return self


class Disconnect(Exception):
    """Close the client's connection without a reply."""


Forward = Callable[[Request], Reply]
Fault = Callable[[Request, Forward], Reply]
