"""Declares the security groups that only the imported servers use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from ..._importing.contents import ProjectContents
from ..._importing.naming import Names, Shared, given
from ..._model.marks import Mark
from ..._model.resource import Json
from ..port.record import Port
from .record import Rule, SecurityGroup
from .rules import ICMP, ICMP_V6, difference, protocol_number


class GroupEntries(Names[SecurityGroup]):
    def __init__(self, project: ProjectContents, mark: Mark, port_ids: Collection[str]) -> None:
        """`port_ids` are those of the ports that become ours."""
        super().__init__(mark, project.seen.all(SecurityGroup), _only_ours(project, port_ids), "group")
        self._project = project

    def declared(self) -> Iterator[Shared]:
        return (Shared("managed_security_groups", group, self._group(group)) for group in self.ours)

    def _group(self, group: SecurityGroup) -> Json:
        templates = self._project.default_rules
        defaults = [replace(r, remote_group_id=group.id) if r.remote_group_id == "PARENT" else r for r in templates]
        lacking, own = difference(group.rules, defaults, ())
        rules = [self._rule(rule) for rule in sorted(group.rules if lacking else own, key=_order)]
        return given(
            {
                **self.identity(group),
                "stateful": None if group.stateful else False,
                "default_rules": False if lacking else None,
                "rules": _folded(_folded(rules, "port"), "remote_ip_prefix"),
            }
        )

    def _rule(self, rule: Rule) -> Json:
        low, high = rule.port_range_min, rule.port_range_max
        bounds: Json = {"port_range_min": low, "port_range_max": high}
        if protocol_number(rule.protocol) not in {ICMP, ICMP_V6}:
            bounds = {} if low is None else {"port": low if low == high else f"{low}-{high}"}
        return given(
            {
                "direction": None if rule.direction == "ingress" else rule.direction,
                "ethertype": None if rule.ethertype == "IPv4" or rule.remote_ip_prefix else rule.ethertype,
                "protocol": rule.protocol,
                **bounds,
                "remote_ip_prefix": rule.remote_ip_prefix,
                "remote_group": rule.remote_group_id and self[rule.remote_group_id],
                "description": rule.description if (rule.description or "").strip() else None,
            }
        )


def _only_ours(project: ProjectContents, port_ids: Collection[str]) -> list[SecurityGroup]:
    groups, ports = project.seen.all(SecurityGroup), project.seen.all(Port)
    used = {key for port in ports if port.id in port_ids for key in port.security_groups}
    others_use = {key for port in ports if port.id not in port_ids for key in port.security_groups}
    ours = {group.id for group in groups if group.id in used and _can_be_declared(project, group)}
    ours -= others_use | project.shared_ids
    while named := ours & {r.remote_group_id for group in groups if group.id not in ours for r in group.rules}:
        ours -= named
    return [group for group in groups if group.id in ours]


def _can_be_declared(project: ProjectContents, group: SecurityGroup) -> bool:
    def is_free(rule: Rule) -> bool:
        return not rule.remote_address_group_id and rule.id not in project.withheld

    return project.is_free(group) and group.name.lower() != "default" and all(map(is_free, group.rules))


def _order(rule: Rule) -> tuple[object, ...]:
    remote = rule.remote_ip_prefix or rule.remote_group_id or ""
    return rule.direction != "ingress", rule.protocol or "", rule.port_range_min or 0, rule.ethertype, remote


def _folded(rules: Iterable[Json], key: str) -> list[Json]:
    """Rules that differ only in this option, as one with a list."""
    alike: Mapping[str, list[Json]] = defaultdict(list)
    for rule in rules:
        alike[repr({**rule, key: key in rule})].append(rule)
    return [
        {**some[0], key: [r[key] for r in some]} if key in some[0] and some[1:] else some[0] for some in alike.values()
    ]
