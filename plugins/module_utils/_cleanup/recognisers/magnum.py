"""Magnum's Heat driver. A cluster's stack, NAME-SHORTID, begins the names of its ports, groups and servers."""

from __future__ import annotations

import re
from functools import cached_property

from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from .base import Recogniser, alive

_ID = "[a-z2-7]{12}"
_CLUSTER_NAME_LIMIT = 30
_STACK = rf"(?P<stack>(?P<cluster>[a-z0-9-]{{1,{_CLUSTER_NAME_LIMIT}}})-{_ID})"
_PORT = rf"{_STACK}-kube_(?P<role>master|minion)s-{_ID}-\d+-{_ID}-kube_(?P=role)_eth0-{_ID}"
_GROUP = rf"{_STACK}-secgroup_kube_(?:master|minion)-{_ID}"


class Magnum(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        return bool(_parse(resource))

    def blocker(self, resource: Resource) -> Blocker | None:
        """While the stack exists, Heat's recogniser spares it. This is for one that was abandoned or cannot be seen."""
        found = _parse(resource)
        if not found or (isinstance(resource, Port) and resource.server_id):
            return None
        if found["stack"] in self.stacks:
            return None
        cluster = f"Magnum cluster {found['stack']}"
        if blocker := alive(cluster, self.servers_by_stem.get(found["stack"])):
            return blocker
        if self.evidence.stacks is not None or isinstance(resource, Port):
            return None
        return self.network_blocker(cluster, self._networks.get(found["cluster"]))

    @cached_property
    def _networks(self) -> dict[str, str]:
        """A cluster's own network has its name, which Magnum turns into a host name for the stack."""
        return {_as_in_stack(name): name for name in self.network_names}


def _parse(resource: Resource) -> re.Match[str] | None:
    if isinstance(resource, SecurityGroup):
        return re.fullmatch(_GROUP, resource.name)
    return re.fullmatch(_PORT, resource.name) if isinstance(resource, Port) else None


def _as_in_stack(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "", re.sub(r"[_.]", "-", name[:_CLUSTER_NAME_LIMIT])).lower()
