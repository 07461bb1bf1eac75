"""The whole catalog over https on loopback, with a certificate from a private CA."""

import ssl
from pathlib import Path

import trustme

from tests.lab.layout import HOST, SERVICES

from .cloud import Cloud
from .messages import Forward, Reply, Request
from .proxy import Proxy


class TlsFront:
    """From now on, all URLs in the proxy's replies are https ones. Faults and recording work as before."""

    def __init__(self, proxy: Proxy, directory: Path) -> None:
        authority = trustme.CA()
        self.ca_file = str(directory / "ca.pem")
        authority.cert_pem.write_to_path(self.ca_file)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST).configure_cert(context)
        self._urls = {proxy.lab.url(service): proxy.listen_tls(service, context) for service in SERVICES}
        proxy.always(self._rewrite)

    def auth(self, cloud: Cloud) -> dict[str, str]:
        """The cloud's credentials, with the https address of Keystone."""
        return {**cloud.auth, "auth_url": self._secure(cloud.auth["auth_url"])}

    def _secure(self, text: str) -> str:
        for plain, secure in self._urls.items():
            text = text.replace(plain, secure)
        return text

    def _rewrite(self, request: Request, forward: Forward) -> Reply:
        reply = forward(request)
        if "json" in reply.headers.get_content_type():
            reply.content = self._secure(reply.content.decode()).encode()
        if "Location" in reply.headers:
            reply.set_header("Location", self._secure(reply.headers["Location"]))
        return reply
