"""The option managed_load_balancers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, Literal

from ..._model.marks import Mark
from ..._model.resource import Json
from ..._schema.addresses import address, cidr
from ..._schema.common import IDENTITY, SharedOption, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList, repeated, take
from ..._schema.values import Value, choice, integer, list_of, positive_duration, text, text_up_to, word
from ..dns_record.options import DNS_RECORDS, RECORD_OPTIONS, record_list
from ..floating_ip.options import PORT_FLOATING_IP
from ..port.options import managed_port
from .record import ListenerSpec, LoadBalancerSpec

UDP, TERMINATED = "UDP", "TERMINATED_HTTPS"
# By the option's word, Octavia's.
CHECKS = {
    "tcp": "TCP",
    "http": "HTTP",
    "https": "HTTPS",
    "udp": "UDP-CONNECT",
    "tls_hello": "TLS-HELLO",
    "ping": "PING",
}
PROTOCOLS = ("tcp", "udp", "http", "https", "terminated_https")
CHECK_DEFAULTS = {"delay": 5, "timeout": 3, "max_retries": 2, "max_retries_down": 3}
HTTP_DEFAULTS = {"url_path": "/", "expected_codes": "200"}
_CHECKS_OF_UDP = ("udp", "tcp", "http")
# Octavia's default, which an operator may change.
_SHORTEST_UDP_DELAY = 3
_SECONDS = positive_duration.then(lambda seconds: integer(1, 86400)(ceil(seconds)))


def _matching(pattern: str, example: str) -> Value[str]:
    def check(written: str) -> str:
        if not re.fullmatch(pattern, written):
            raise ValueError(f"{written!r} is not like {example}")
        return written

    return text.then(check)


class _HealthCheck(Section[Parsed | Literal[False]]):
    """It also takes true and false, and a path alone."""

    def read(self, value: Any, parent: Options, key: str) -> Parsed | Literal[False] | None:
        if word(value) in {"true", "false"}:
            return {} if word(value) == "true" else False
        return super().read({"path": value} if word(value).startswith("/") else value, parent, key)


_OF_CHECK = declare(
    Option("type", choice(*CHECKS), "By default a connection, or HTTP if C(path) or C(expected_codes) is given."),
    Option("path", _matching(r"/\S*", "/healthz"), "For HTTP and HTTPS. By default V(/).", synonyms=("url_path",)),
    Option(
        "expected_codes",
        _matching(r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}", "200, 200,204 or 200-299"),
        "For HTTP and HTTPS: a status, a list of them or a range. By default V(200).",
    ),
    Option(
        "delay", _SECONDS, "The time between checks.", default=f"{CHECK_DEFAULTS['delay']}s", synonyms=("interval",)
    ),
    Option("timeout", _SECONDS, "How long a check may take.", default=f"{CHECK_DEFAULTS['timeout']}s"),
    Option(
        "max_retries", integer(1, 10), "So many successes bring a member in.", default=CHECK_DEFAULTS["max_retries"]
    ),
    Option(
        "max_retries_down", integer(1, 10), "So many failures take it out.", default=CHECK_DEFAULTS["max_retries_down"]
    ),
)


def _monitor(options: Options, check: Parsed, protocol: str) -> Json:
    http = {"url_path": check.pop("path", None), "expected_codes": check.pop("expected_codes", None)}
    implied = (
        ("https" if protocol == "https" else "http") if any(http.values()) else "udp" if protocol == "udp" else "tcp"
    )
    kind, settings = check.pop("type", implied), CHECK_DEFAULTS | check
    is_http = kind in {"http", "https"}
    if any(http.values()) and not is_http:
        options.complain("health_check", "path and expected_codes need type: http or https")
    if kind not in _CHECKS_OF_UDP if protocol == "udp" else kind == "udp":
        options.complain("health_check.type", f"{kind} cannot check a listener of protocol {protocol}")
    if kind == "udp" and settings["delay"] < _SHORTEST_UDP_DELAY:
        options.complain("health_check.delay", f"must be at least {_SHORTEST_UDP_DELAY}s for udp")
    of_http = {key: http[key] or default for key, default in HTTP_DEFAULTS.items() if is_http}
    return {"type": CHECKS[kind], **settings, **of_http}


def _listener(options: Options, parsed: Parsed) -> ListenerSpec:
    protocol, check, idle = parsed["protocol"], parsed.get("health_check", {}), parsed.get("idle_timeout")
    if options.given("certificate") != (protocol.upper() == TERMINATED):
        options.complain("certificate", "is required by protocol: terminated_https, and taken by no other")
    settings = {
        "allowed_cidrs": sorted(map(str, parsed["allowed_cidrs"])) if "allowed_cidrs" in parsed else None,
        "default_tls_container_ref": parsed.get("certificate"),
        "connection_limit": parsed.get("connection_limit"),
        **dict.fromkeys(("timeout_client_data", "timeout_member_data"), idle and idle * 1000),
    }
    return ListenerSpec(
        name=parsed["name"],
        protocol=protocol.upper(),
        port=parsed["port"],
        settings={key: value for key, value in settings.items() if value is not None},
        monitor=None if check is False else _monitor(options, check, protocol),
        algorithm=parsed["algorithm"].upper() if "algorithm" in parsed else None,
    )


_OF_LISTENER = declare(
    Option("name", text_up_to(200), "The name that O(member_of) gives. It is unique in the deployment.", required=True),
    Option("port", integer(1, 65535), "The port that it listens on.", required=True, synonyms=("protocol_port",)),
    Option(
        "protocol",
        choice(*PROTOCOLS).after(lambda value: str(value).replace("-", "_")),
        "V(https) passes TLS on, and V(terminated_https) ends it.",
        default="tcp",
    ),
    Option("certificate", text, "For V(terminated_https), the reference of a secret in Barbican."),
    Option(
        "algorithm",
        choice("round_robin", "least_connections", "source_ip", "source_ip_port"),
        "How a member is chosen. By default V(round_robin), and with OVN V(source_ip_port).",
        synonyms=("lb_algorithm", "lb_method"),
    ),
    Option(
        "health_check",
        _HealthCheck(_OF_CHECK, lambda _, parsed: parsed, shorthand="type", also=(True, False)),
        "How members are checked. By default by a connection. V(false) means not at all. A path alone is its C(path).",
        refuses_blank=True,
        synonyms=("monitor", "health_monitor"),
    ),
    Option("allowed_cidrs", list_of(cidr, 100), "Who may connect. V([]) means anyone.", refuses_blank=True),
    Option("connection_limit", integer(-1, 2**31 - 1), "The most connections at once. V(-1) means no limit."),
    Option(
        "idle_timeout", _SECONDS, "How long a connection may be silent, as a duration. Octavia's default is V(50s)."
    ),
)


def _port_conflicts(listeners: Sequence[ListenerSpec]) -> Iterator[str]:
    for port, _ in repeated((listener.port, listener.protocol == UDP) for listener in listeners):
        yield f"two are on port {port}"


_OF_PORT = declare(
    Option("network", text, "The network of its address, by name or ID. Not needed when a subnet is given."),
    Option("subnet", text, "The subnet of its address, by name or ID."),
    Option("ip_address", address, "Its address. Another one is drift."),
    replace(PORT_FLOATING_IP, description="A floating IP for it, as O(floating_ip)."),
    replace(
        DNS_RECORDS,
        type=record_list({name: option for name, option in RECORD_OPTIONS.items() if name != "type"}),
        description="Names for its address, as O(dns_records). By default the name is the load balancer's.",
    ),
)
_OPTIONS = (
    IDENTITY
    | _OF_PORT
    | declare(
        Option("provider", text, "Such as V(amphora) or V(ovn). By default V(amphora) where the cloud has both."),
        Option("flavor", text, "One of Octavia's flavors, by name or ID."),
        Option("availability_zone", text, "One of Octavia's zones."),
        Option(
            "listeners",
            SectionList(Section(_OF_LISTENER, _listener), limit=100, named=True, check=_port_conflicts),
            "Each has one pool. One of ours that is no longer listed goes, and those that others added stay.",
        ),
    )
)


def _balancer(options: Options, parsed: Parsed) -> LoadBalancerSpec:
    port = managed_port(options, {**take(parsed, *_OF_PORT), "name": parsed["name"], "protect": parsed.get("protect")})
    return LoadBalancerSpec(**parsed, port=port)


class _LoadBalancers(SharedOption):
    def conflicts(self, specs: Sequence[LoadBalancerSpec], mark: Mark) -> Iterator[str]:
        yield from super().conflicts(specs, mark)
        yield from (f"two listeners are called {name!r}" for name in repeated(n for s in specs for n in s.part_names))


MANAGED_LOAD_BALANCERS = _LoadBalancers(
    "managed_load_balancers",
    shared_list(Section(_OPTIONS, _balancer)),
    """Load balancers of the deployment, for O(member_of). One goes only by O(prune), or by the rollback of the run that
    made it. Another address, provider, flavor or zone is drift, and so is a listener's other port or protocol.""",
    noun="load balancer",
    returns=("name", "ip_address", "floating_ip", "status", "listeners"),
    since="2.0.0",
)
