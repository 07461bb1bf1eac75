"""Security group rules: what one means, how to say it, and how a group gets them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from ipaddress import ip_network
from typing import NamedTuple

from ..._base.parallel import each
from ..._engine.run import Run
from .record import GroupSpec, Rule, SecurityGroup

PROTOCOL_NUMBERS = {
    "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33, "ipv6-encap": 41, "ipv6-route": 43,
    "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51, "ipv6-icmp": 58, "icmpv6": 58, "ipv6-nonxt": 59,
    "ipv6-opts": 60, "ospf": 89, "vrrp": 112, "pgm": 113, "sctp": 132, "udplite": 136, "ip": 0, "hopopt": 0,
}  # fmt: skip
ICMP, ICMP_V6 = 1, 58


def protocol_number(protocol: str | None) -> Hashable:
    if protocol is None or protocol == "any":
        return None
    return int(protocol) if str(protocol).isdigit() else PROTOCOL_NUMBERS.get(protocol.lower(), protocol)


def meaning(rule: Rule) -> Hashable:
    """Equal for rules that admit the same traffic, however they or Neutron spell it."""
    number = protocol_number(rule.protocol)
    bounds = (rule.port_range_min, rule.port_range_max)
    prefix = ip_network(rule.remote_ip_prefix, strict=False) if rule.remote_ip_prefix else None
    return (
        rule.direction,
        rule.ethertype,
        ICMP_V6 if (number, rule.ethertype) == (ICMP, "IPv6") else number,
        (None, None) if bounds in {(0, 65535), (1, 65535)} else bounds,
        prefix if prefix and prefix.prefixlen else None,
        rule.remote_group_id,
        rule.remote_address_group_id,
    )


def difference(
    present: Sequence[Rule], wanted: Iterable[Rule], tolerated: Iterable[Rule]
) -> tuple[list[Rule], list[Rule]]:
    """The rules to add, and those to remove. Twins stay: on OVN they share one ACL, which goes with either."""
    have = {meaning(rule) for rule in present}
    want = {meaning(rule): rule for rule in wanted}
    allowed = want.keys() | {meaning(rule) for rule in tolerated}
    missing = [rule for key, rule in want.items() if key not in have]
    return missing, [rule for rule in present if meaning(rule) not in allowed]


def describe_rule(rule: Rule, remote_group: str | None) -> str:
    bounds = [str(bound) for bound in (rule.port_range_min, rule.port_range_max) if bound is not None]
    # For ICMP they are a type and a code.
    bounds = bounds if protocol_number(rule.protocol) in {ICMP, ICMP_V6} else list(dict.fromkeys(bounds))
    remote = rule.remote_ip_prefix or remote_group or rule.remote_address_group_id or "anywhere"
    words = [rule.direction, rule.ethertype, rule.protocol or "any", "-".join(bounds)]
    return " ".join([*filter(None, words), "from" if rule.direction == "ingress" else "to", remote])


def rule_changes(
    group: SecurityGroup, spec: GroupSpec, defaults: Sequence[Rule], id_of: Callable[[str], str]
) -> tuple[list[Rule], list[Rule]]:
    with_ids = partial(with_group_ids, id_of=id_of)
    wanted = with_ids([*(spec.rules or ()), *(defaults if spec.default_rules else ())])
    if spec.rules is None:
        _, tolerated = difference(group.rules, (), with_ids(defaults) if spec.default_rules is False else ())
    else:
        tolerated = [] if spec.default_rules is False else with_ids(defaults)
    return difference(group.rules, wanted, tolerated)


def with_group_ids(rules: Sequence[Rule], id_of: Callable[[str], str]) -> list[Rule]:
    return [replace(r, remote_group_id=id_of(r.remote_group_id)) if r.remote_group_id else r for r in rules]


class SetRules(NamedTuple):
    ref: str
    spec: GroupSpec
    defaults: Sequence[Rule]

    def apply(self, run: Run) -> None:
        neutron = run.cloud.neutron
        group = run.get(SecurityGroup, self.ref)
        missing, surplus = rule_changes(group, self.spec, self.defaults, run.id_of)

        def undo() -> bool:
            rules = neutron.rules.visible(security_group_id=group.id)
            # Once old rules have gone, taking the new ones back would cut traffic.
            if not {rule.id for rule in surplus} <= {rule.id for rule in rules}:
                return False
            added = set(map(meaning, missing))
            each(neutron.rules.delete, [rule.id for rule in rules if meaning(rule) in added])
            return True

        if missing and group.id not in run.made:
            run.undo.append(undo)
        # Adding first keeps traffic flowing.
        neutron.add_rules(group.id, missing)
        each(neutron.rules.delete, [rule.id for rule in surplus])
