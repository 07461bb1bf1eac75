"""Heat. It leaves no mark but a default name, STACK-RESOURCE-SHORTID, yet it can be asked what it owns."""

from __future__ import annotations

import re
from functools import cached_property

from ..._cloud.heat import Stack
from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.port.record import Port
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from ..._orphans.evidence import Unknown, unproven
from .base import Recogniser, stems

_SHAPE = r"[A-Za-z].*-[a-z2-7]{12}"
# A digit and a letter past f tell a short ID from a word such as `controlplane`, and from the end of a UUID.
_SURE_NAME = r"[A-Za-z][^-]*-.+-(?=[a-z]*[2-7])(?=[a-f2-7]*[g-z])[a-z2-7]{12}"
# The port that Heat makes for a server's `networks` entry is in no listing of resources.
_INTERNAL_PORT = r"(?P<resource>.+)-port-\d+"
# Of a longer name, Heat keeps the first two characters and the end.
_NAME_LIMIT = 255


class HeatStacks(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        return not isinstance(resource, FloatingIp) and bool(re.fullmatch(_SURE_NAME, resource.name))

    def blocker(self, resource: Resource) -> Blocker | None:
        if isinstance(self.evidence.stacks, Unknown):
            return unproven("may belong to a Heat stack", self.evidence.stacks)
        if not self.stacks:
            return None
        if stack := self._by_resource_id.get(resource.id):
            return Blocker("in_stack", f"belongs to Heat stack {stack.name}")
        if stack := self._namesake(resource):
            return Blocker("in_stack", f"is named as a resource of Heat stack {stack.name}")
        return None

    def _namesake(self, resource: Resource) -> Stack | None:
        name = resource.name
        if isinstance(resource, Port) and (found := re.fullmatch(_INTERNAL_PORT, name)):
            return self._by_resource_name.get(found["resource"])
        if not re.fullmatch(_SHAPE, name):
            return None
        if len(name) == _NAME_LIMIT and name[2] == "-":
            return next((stack for stack in self.stacks.values() if stack.name.startswith(name[:2])), None)
        return next(filter(None, map(self.stacks.get, stems(name))), None)

    @cached_property
    def _by_resource_id(self) -> dict[str, Stack]:
        return {owned: stack for stack in self.stacks.values() for owned in stack.resource_ids}

    @cached_property
    def _by_resource_name(self) -> dict[str, Stack]:
        return {name: stack for stack in self.stacks.values() for name in stack.resource_names}
