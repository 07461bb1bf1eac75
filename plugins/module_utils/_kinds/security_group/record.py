"""What a security group is, in the cloud and in a declaration."""

from __future__ import annotations

from typing import ClassVar

from ..._base.frozen import Frozen
from ..._model.naming import SharedSpec
from ..._model.resource import Resource
from ..._model.state import CloudState

OWN_GROUP = "own group"


class Rule(Frozen, kw_only=True):
    id: str = ""
    security_group_id: str = ""
    direction: str = "ingress"
    ethertype: str = "IPv4"
    protocol: str | None = None
    port_range_min: int | None = None
    port_range_max: int | None = None
    remote_ip_prefix: str | None = None
    remote_group_id: str | None = None
    remote_address_group_id: str | None = None
    description: str | None = None


class SecurityGroup(Resource, kw_only=True):
    kind: ClassVar[str] = "security_group"
    rules: tuple[Rule, ...] = ()
    shared: bool = False
    stateful: bool = True


class NamingRule(Resource, kw_only=True):
    """A rule that names another group. Its `name` and `mark` are those of the group that it is in."""

    kind: ClassVar[str] = "security_group_rule"
    group_id: str
    named_id: str

    @staticmethod
    def of(rule: Rule, state: CloudState) -> NamingRule:
        owner = state.get(SecurityGroup, rule.security_group_id) or SecurityGroup(id=rule.security_group_id)
        named = rule.remote_group_id or ""
        return NamingRule(id=rule.id, name=owner.name, mark=owner.mark, group_id=owner.id, named_id=named)

    def __str__(self) -> str:
        return f"rule {self.id} of security group {self.name or self.group_id}"


class GroupSpec(SharedSpec):
    rules: tuple[Rule, ...] | None = None
    default_rules: bool | None = None
    stateful: bool | None = None
    ignore_changes: frozenset[str] = frozenset()
