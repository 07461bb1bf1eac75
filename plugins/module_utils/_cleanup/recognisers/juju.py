"""Juju. Only the model's UUID counts: the controller's changes when a model is moved."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from ..._kinds.port.record import Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._model.deletion import Blocker
from ..._model.labels import metadata_of
from ..._model.resource import Resource
from ..._orphans.evidence import held_by_server
from .base import UUID, Recogniser, alive

_GROUP = rf"juju-{UUID}-(?P<model>{UUID})(?:-(?P<machine>\d+)|-global)?"
_PORT = rf"juju-(?P<model>{UUID})-[a-z0-9]{{8}}"
_SERVER = r"juju-(?P<model_end>[0-9a-f]{6})-"
_MACHINE = r"-(\d+)$"
_MODEL_END = slice(-6, None)
_UNNUMBERED = ""


class Juju(Recogniser):
    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        if isinstance(resource, SecurityGroup):
            return bool(re.fullmatch(_GROUP, resource.name))
        return isinstance(resource, Port) and bool(re.fullmatch(_PORT, resource.name))

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        return "juju-model-uuid" in metadata_of(resource) or cls.made(resource, None)

    def blocker(self, resource: Resource) -> Blocker | None:
        if isinstance(resource, Port) and not resource.server_id and (found := re.fullmatch(_PORT, resource.name)):
            # A port's name does not say which machine it is for.
            server = self._unsettled.get(found["model"][_MODEL_END])
            return held_by_server("may be meant for", server) if server else None
        if isinstance(resource, SecurityGroup) and (found := re.fullmatch(_GROUP, resource.name)):
            machines = self._machines.get(found["model"][_MODEL_END], {})
            if not found["machine"]:
                return alive(f"Juju model {found['model']}", next(iter(machines.values()), None))
            server = machines.get(found["machine"]) or machines.get(_UNNUMBERED)
            return held_by_server("may be meant for", server) if server else None
        return None

    @cached_property
    def _machines(self) -> dict[str, dict[str, Server]]:
        """Servers by the end of their model's UUID, which is all that a name shows, and by machine number."""
        machines: dict[str, dict[str, Server]] = defaultdict(dict)
        for server in self.evidence.listed_servers.values():
            labels = (server.name, server.metadata.get("juju-machine-id", ""))
            numbers = [number for label in labels for number in re.findall(_MACHINE, label)] or [_UNNUMBERED]
            for model in _models(server):
                machines[model].update(dict.fromkeys(numbers, server))
        return machines

    @cached_property
    def _unsettled(self) -> dict[str, Server]:
        troubled = [server for server in self.evidence.listed_servers.values() if server.status in {"BUILD", "ERROR"}]
        return {model: server for server in (*self.evidence.portless_servers, *troubled) for model in _models(server)}


def _models(server: Server) -> set[str]:
    named = re.match(_SERVER, server.name)
    return {server.metadata.get("juju-model-uuid", "")[_MODEL_END], named["model_end"] if named else ""} - {""}
