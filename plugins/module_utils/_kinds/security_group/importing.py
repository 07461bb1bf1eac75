"""Declares the security groups that only the imported servers use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from ..._importing.contents import ProjectContents
from ..._importing.naming import Names, References, Shared, given
from ..._model.marks import Mark
from ..._model.resource import Json
from ..port.record import Port
from .record import Rule, SecurityGroup
from .rules import ICMP, ICMP_V6, difference, protocol_number


class GroupEntries(Names[SecurityGroup]):
    def __init__(self, project: ProjectContents, mark: Mark, port_ids: Collection[str]) -> None:
        """`port_ids` are those of the ports that become ours."""
        super().__init__(mark, project.seen.all(SecurityGroup), _only_ours(project, port_ids), "group")
        self._project, self._address_groups = project, References(project.address_groups)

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
                "remote_address_group": rule.remote_address_group_id
                and self._address_groups[rule.remote_address_group_id],
                "description": rule.description if (rule.description or "").strip() else None,
            }
        )


def _only_ours(project: ProjectContents, port_ids: Collection[str]) -> list[SecurityGroup]:
    groups, ports = project.seen.all(SecurityGroup), project.seen.all(Port)
    used = {*project.included, *(key for port in ports if port.id in port_ids for key in port.security_groups)}
    others = {key: f"{port} uses it too" for port in ports if port.id not in port_ids for key in port.security_groups}
    free = {g.id: g for g in groups if project.may_take(g, _obstacle(project, g), others.get(g.id))}
    while True:
        ours = _with_those_joined_by_rules(free, used, both_ways=project.is_whole)
        naming = {r.remote_group_id: f"a rule of {g} names it" for g in groups if g.id not in ours for r in g.rules}
        if not (named := [key for key in ours if not project.may_take(free[key], doubt=naming.get(key))]):
            return [free[key] for key in ours]
        free = {key: group for key, group in free.items() if key not in named}


def _with_those_joined_by_rules(free: Mapping[str, SecurityGroup], used: set[str], *, both_ways: bool) -> set[str]:
    """A group that no port uses belongs with those whose rules name it, and in a whole project with those it names."""
    links = {(key, rule.remote_group_id or "") for key, group in free.items() for rule in group.rules}
    links |= {(named, naming) for naming, named in links if both_ways}
    ours = used & free.keys()
    while more := {other for key, other in links if key in ours and other in free} - ours:
        ours |= more
    return ours


def _obstacle(project: ProjectContents, group: SecurityGroup) -> str | None:
    if group.name.lower() == "default":
        return "it is the cloud's own, and a declaration only names it; keep any rule of yours in it in your own code"
    if group.id in project.shared_ids:
        return "it is shared with another project, so it is only borrowed"
    withheld = (rule for rule in group.rules if rule.id in project.withheld)
    return next((f"of its rule {rule.id}, {project.withheld[rule.id]}" for rule in withheld), None)


def _order(rule: Rule) -> tuple[object, ...]:
    remote = rule.remote_ip_prefix or rule.remote_group_id or rule.remote_address_group_id or ""
    return rule.direction != "ingress", rule.protocol or "", rule.port_range_min or 0, rule.ethertype, remote


def _folded(rules: Iterable[Json], key: str) -> list[Json]:
    """Rules that differ only in this option, as one with a list."""
    alike: Mapping[str, list[Json]] = defaultdict(list)
    for rule in rules:
        alike[repr({**rule, key: key in rule})].append(rule)
    return [
        {**some[0], key: [r[key] for r in some]} if key in some[0] and some[1:] else some[0] for some in alike.values()
    ]
