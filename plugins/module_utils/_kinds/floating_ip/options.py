"""The options of floating IPs."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Literal

from ..._schema.addresses import address
from ..._schema.option import Option, declare
from ..._schema.reading import Options
from ..._schema.sections import Parsed, Section
from ..._schema.values import text, word
from .record import FloatingIpSpec


class _FloatingIp(Section[FloatingIpSpec | Literal[False]]):
    """It also takes false, and an address alone."""

    def read(self, value: Any, parent: Options, key: str) -> FloatingIpSpec | Literal[False] | None:
        if word(value) == "true":
            raise ValueError("must say where from: {network: NAME}, or {address: ADDRESS} for one you have")
        if word(value) == "false":
            return False
        return super().read({"address": value} if re.fullmatch(r"\d+(\.\d+){3}", word(value)) else value, parent, key)


def _floating_ip(options: Options, parsed: Parsed) -> FloatingIpSpec:
    if not any(map(options.given, _OPTIONS)):
        options.complain("network", "is required, unless address or subnet is given")
    if options.given("address") and options.given("subnet"):
        options.complain("subnet", "cannot be combined with address, which is in a subnet already")
    return FloatingIpSpec(**parsed)


_OPTIONS = declare(
    Option("network", text, "The external network to allocate from. The address is released with the instance."),
    Option(
        "subnet",
        text,
        """The subnet of that network to allocate from. Where the cloud hides it, give its ID and the network.
        An address from another subnet is drift, and stays.""",
    ),
    Option(
        "address",
        address,
        "An address that the project has already. It is borrowed, and never released.",
        refuses_blank=True,
    ),
)
PORT_FLOATING_IP = Option(
    "floating_ip",
    _FloatingIp(_OPTIONS, _floating_ip, shorthand="network", also=(False,)),
    "A floating IP for the port. V(false) releases ours. An IPv4 address alone is its C(address).",
)
INSTANCE_FLOATING_IP = replace(
    PORT_FLOATING_IP,
    description="""A floating IP for the primary port. V(false) means none, whatever the defaults say, and releases the
    one that we allocated. An IPv4 address alone is its C(address).""",
    since="1.1.0",
)
