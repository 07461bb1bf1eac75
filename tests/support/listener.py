"""The sockets of the proxy: accept HTTP on loopback, and pass it on to the lab and nowhere else."""

import contextlib
import http.client
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from select import select
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from tests.lab.layout import HOST, SERVICES, Lab

from .messages import Disconnect, Reply, Request

HOP_HEADERS = {"connection", "content-length", "host", "keep-alive", "proxy-authorization", "transfer-encoding"}


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # headers and body leave together
    server: "Listener"

    def setup(self) -> None:
        super().setup()
        self.upstream: dict[str, http.client.HTTPConnection] = {}

    def finish(self) -> None:
        for connection in self.upstream.values():
            connection.close()
        super().finish()

    def log_message(self, *_arguments: Any) -> None:
        pass

    def relay(self) -> None:
        content = self.rfile.read(int(self.headers["Content-Length"] or 0))
        url = urlsplit(self.path)
        service = self.server.service or self.server.services.get(url.netloc)
        if not service:
            self.send_error(502, "The test proxy forwards only to the lab")
            return
        try:
            reply = self.server.answer(self, service, content)
        except Disconnect:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815

    def forward(self, request: Request) -> Reply:
        if request.service not in self.upstream:
            self.upstream[request.service] = http.client.HTTPConnection(HOST, self.server.lab.port(request.service))
        connection = self.upstream[request.service]
        if connection.sock and select([connection.sock], [], [], 0)[0]:
            connection.close()  # the lab has ended it for being idle; the request opens another
        headers = {name: value for name, value in request.headers.items() if name.lower() not in HOP_HEADERS}
        query = request.query_string if request.cloud_query_string is None else request.cloud_query_string
        target = request.url_path + (f"?{query}" if query else "")
        connection.request(request.method, target, request.content or None, headers)
        response = connection.getresponse()
        request.cloud_status = response.status
        return Reply(response.status, response.headers, response.read())


class Listener(ThreadingTCPServer):
    """An HTTP proxy or, given a service and a TLS context, that service's https address."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(
        self,
        lab: Lab,
        answer: Callable[[Connection, str, bytes], Reply],
        service: str | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__((HOST, 0), Connection)
        self.lab, self.answer, self.service = lab, answer, service
        self.services = {f"{HOST}:{lab.port(name)}": name for name in SERVICES}
        self.port = self.server_address[1]
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self._closed = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self) -> None:
        # Unlike serve_forever, this neither polls nor makes close() wait for the next poll.
        while not self._closed:
            self.handle_request()

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            socket.create_connection((HOST, self.port)).close()
        self._thread.join()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # killed clients are routine here
            super().handle_error(request, client_address)
