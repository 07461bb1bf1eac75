"""The options of floating IPs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from ..._schema import addresses
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated
from ..._schema.values import boolean, text, word
from .record import FloatingIpSpec


class _FloatingIp(Section[FloatingIpSpec | Literal[False]]):
    """It also takes false, and an address alone."""

    def read(self, value: Any, parent: Options, key: str) -> FloatingIpSpec | Literal[False] | None:
        if word(value) == "true":
            raise ValueError("must say where from: {network: NAME}, or {address: ADDRESS} for one you have")
        if word(value) == "false":
            return False
        if isinstance(value, list):
            raise ValueError("takes one floating IP; a port takes several as floating_ips")
        return super().read({"address": value} if re.fullmatch(r"\d+(\.\d+){3}", word(value)) else value, parent, key)


def _floating_ip(options: Options, parsed: Parsed) -> FloatingIpSpec:
    if not any(map(options.given, ("network", "subnet", "address"))):
        options.complain("network", "is required, unless address or subnet is given")
    if options.given("address") and options.given("subnet"):
        options.complain("subnet", "cannot be combined with address, which is in a subnet already")
    if options.given("address") and parsed.get("keep") is False:
        options.complain("keep", "cannot be false beside address, which is borrowed and never released")
    return FloatingIpSpec(**parsed)


def _ipv4(written: str) -> str:
    if ":" in written:
        raise ValueError(f"{written} is not IPv4, and no other address takes a floating IP")
    return written


def _conflicts(listed: Sequence[FloatingIpSpec | Literal[False]]) -> Iterator[str]:
    if False in listed:
        yield "false cannot be an entry; [] means none"
    specs = [spec for spec in listed if spec]
    for _, fixed in repeated((spec.network, spec.fixed_ip_address) for spec in specs):
        yield f"two are for {fixed or 'the first address'}; give each a fixed_ip_address of its own"


ADDRESS_KEEP = Option(
    "keep",
    boolean,
    """With V(true) the address outlasts its instance or managed port, and the next of that name gets it back. An
    adopted one is kept by default. It can go once a provision or a teardown says V(false).""",
    refuses_blank=True,
    since="2.0.0",
)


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
        addresses.address,
        "An address that the project has already. It is borrowed, and never released.",
        refuses_blank=True,
    ),
    Option(
        "fixed_ip_address",
        addresses.address.then(_ipv4),
        "The port's address that it leads to. By default the first.",
        since="2.0.0",
    ),
    ADDRESS_KEEP,
)
_ONE = _FloatingIp(_OPTIONS, _floating_ip, shorthand="network")
PORT_FLOATING_IPS = Option(
    "floating_ips",
    SectionList(_ONE, limit=64, check=_conflicts),
    "In place of C(floating_ip), one for each of several addresses of the port. V([]) releases ours.",
    since="2.0.0",
)
PORT_FLOATING_IP = Option(
    "floating_ip",
    replace(_ONE, also=(False,)),
    "A floating IP for the port. V(false) releases ours. An IPv4 address alone is its C(address).",
)
INSTANCE_FLOATING_IP = replace(
    PORT_FLOATING_IP,
    description="""A floating IP for the primary port. V(false) means none, whatever the defaults say, and releases the
    one that we allocated. An IPv4 address alone is its C(address).""",
    since="1.1.0",
)
