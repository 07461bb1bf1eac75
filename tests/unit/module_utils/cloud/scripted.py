"""A transport whose session gives prepared replies."""

import json
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import requests

from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.service import Service
from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.transport import Transport


class Scripted(Service):
    title = "Service"
    catalog_type = "service"

    def __init__(self, answer, *, read_only=False):
        """`answer` gets the query, and returns a status and a body."""
        self._answer = answer
        self.urls = []
        login = SimpleNamespace(
            project_id="project",
            api_timeout=1,
            session=SimpleNamespace(request=self._reply),
            endpoint=lambda *_: "https://cloud.test/v1",
            keep_secret=lambda _: None,
            redact=str,
        )
        super().__init__(Transport(login, 4, read_only=read_only))

    def _reply(self, url, method, **_):
        self.urls.append(url)
        reply = requests.Response()
        reply.status_code, body = self._answer(parse_qs(urlsplit(url).query))
        reply._content = (body if isinstance(body, str) else json.dumps(body)).encode()
        reply.reason, reply.request = "Reason", requests.Request(method, url)
        return reply
