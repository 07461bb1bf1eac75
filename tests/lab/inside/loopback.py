"""Keep the services from reaching, or being reached from, any other address."""

import socket
from typing import Any

from oslo_utils import netutils

LOOPBACK = "127.0.0.1"


def check(host: object) -> None:
    if host not in {LOOPBACK, "localhost"}:
        raise PermissionError(f"the lab only talks to {LOOPBACK}, not {host!r}")


def guard(name: str) -> None:
    real = getattr(socket.socket, name)

    def method(self: socket.socket, *args: Any) -> Any:
        if self.family in {socket.AF_INET, socket.AF_INET6}:
            check(args[-1][0])
        return real(self, *args)

    setattr(socket.socket, name, method)


def confine_to_loopback() -> None:
    for name in ("bind", "connect", "connect_ex", "sendto"):
        guard(name)
    real_getaddrinfo = socket.getaddrinfo

    def getaddrinfo(host: object, *args: Any, **kwargs: Any) -> Any:
        check(host)
        return real_getaddrinfo(LOOPBACK, *args, **kwargs)

    socket.getaddrinfo = getaddrinfo
    socket.getfqdn = lambda name="": "localhost"
    # The services work out the default of my_ip on import, by connecting a UDP socket to an outside address.
    netutils.get_my_ipv4 = lambda: LOOPBACK
    netutils.get_my_ipv6 = lambda: "::1"
