"""What a recogniser of another tool's resources consists of."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property

from ..._cloud.heat import Stack
from ..._kinds.port.record import Port
from ..._kinds.server.record import Server
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, Unknown, unproven

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Recogniser:
    """`made` nominates, and is narrow. `blocker` spares, is broad, and applies whichever selector nominated."""

    def __init__(self, evidence: Evidence, is_needed: Callable[[Port], bool]) -> None:
        """`is_needed` may be asked about a port while judging a group or a floating IP."""
        self.evidence = evidence
        self.is_needed = is_needed
        self.needed_ports_by = cache(self._needed_ports_by)

    @staticmethod
    def made(resource: Resource, port: Port | None) -> bool:
        """`port` is the resource itself, a trunk's parent, or what a floating IP points at."""
        raise NotImplementedError

    @classmethod
    def manages(cls, resource: Resource) -> bool:
        """For an import, which leaves it to the tool. Unlike `made`, it is asked of every kind."""
        return cls.made(resource, None)

    def blocker(self, resource: Resource) -> Blocker | None:
        """Why a live installation may still need an unmarked resource. The listing of servers is known to be whole."""
        raise NotImplementedError

    @cached_property
    def servers_by_name(self) -> dict[str, Server]:
        return {server.name: server for server in self.evidence.listed_servers.values()}

    @cached_property
    def servers_by_stem(self) -> dict[str, Server]:
        return {stem: server for name, server in self.servers_by_name.items() for stem in stems(name)}

    def _needed_ports_by(self, key_of: Callable[[Resource], str | None]) -> dict[str, Port]:
        """By an installation's key, a port that is no orphan and has that key itself, or by a group or floating IP."""
        signs = {}
        for resource in self.evidence.owned:
            port = self.evidence.port_of(resource)
            if port is None:
                continue
            groups = filter(None, map(self.evidence.candidates.get, port.security_groups))
            for key in filter(None, map(key_of, (resource, *groups))):
                if key not in signs and self.is_needed(port):
                    signs[key] = port
        return signs

    @cached_property
    def stacks(self) -> dict[str, Stack]:
        """By name. Heat's recogniser keeps everything if they are unknown."""
        stacks = self.evidence.stacks
        return {} if isinstance(stacks, Unknown) else {stack.name: stack for stack in stacks or ()}

    @property
    def network_names(self) -> Collection[str]:
        return () if isinstance(self.evidence.network_names, Unknown) else self.evidence.network_names

    def network_blocker(self, installation: str, network_name: str | None) -> Blocker | None:
        """An installation with no server, asleep or just begun, still has its network."""
        if isinstance(self.evidence.network_names, Unknown):
            return unproven(f"may be needed by {installation}", self.evidence.network_names)
        if network_name in self.network_names:
            return Blocker("installation_alive", f"belongs to {installation}, whose network {network_name} exists")
        return None


def alive(installation: str, witness: Resource | None) -> Blocker | None:
    if witness is None:
        return None
    return Blocker("installation_alive", f"belongs to {installation}, which has {witness}", (witness,))


def stems(name: str, separators: str = "-") -> Iterator[str]:
    """The name, then each beginning of it that ends before a separator, longest first."""
    yield name
    for end in range(len(name) - 1, 0, -1):
        if name[end] in separators:
            yield name[:end]
