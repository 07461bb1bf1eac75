"""What keeps a resource that carries our mark: the state of its instance, and of its deployment."""

from __future__ import annotations

from collections.abc import Collection

from ..._base.words import span
from ..._engine.kind import kind_of
from ..._kinds.port.record import ROUTER_OWNERS, Port
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.server.record import Server
from ..._kinds.volume.record import Volume
from ..._model.deletion import PROTECTED, Blocker
from ..._model.marks import Mark
from ..._model.resource import Resource
from ..._orphans.evidence import Evidence, Unknown, held_by_server, unproven
from ..._planning.reservation import reservations, reserved_by


class Ours:
    """Says what keeps a marked resource: its instance or its deployment is in use, or a run is at work."""

    def __init__(self, evidence: Evidence, min_age: float) -> None:
        self._evidence = evidence
        self._min_age = min_age
        self._marked = [(resource.mark, resource) for resource in evidence.owned if resource.mark]
        # By the mark of an instance, or of a deployment for its managed groups. The first blocker found stays.
        self._in_use: dict[Mark, Blocker] = {}
        self._find_servers()
        for mark, resource in self._marked:
            if resource.protected and mark.instance:
                self._in_use.setdefault(mark, PROTECTED)
        # By ID, the ports that wait for a new server. They may be anyone's.
        self.reserved: dict[str, Blocker] = {}
        for claim, reservation in reservations(evidence.owned):
            self.reserved |= dict.fromkeys(reservation.ports, reserved_by(claim))
            for mark in (claim.mark, claim.mark.shared) if claim.mark else ():
                self._in_use.setdefault(mark, reserved_by(claim))
        self._busy = {
            mark.deployment: resource
            for mark, resource in self._marked
            if isinstance(resource, Volume) and resource.being_made
        }
        self._youngest: dict[Mark, Resource] = {}
        for mark, resource in sorted(self._marked, key=lambda pair: evidence.age(pair[1])):
            self._youngest.setdefault(mark, resource)
            self._youngest.setdefault(mark.shared, resource)

    def blocker(self, resource: Resource, mark: Mark) -> Blocker | None:
        if isinstance(resource, Server):
            return PROTECTED if resource.protected else None
        if resource.protected and not self._in_use.get(mark):
            return PROTECTED
        if self._evidence.project_gone and not isinstance(resource, Volume):
            return self._in_use.get(mark)
        if not mark.instance and not kind_of(type(resource)).follows_instances:
            return Blocker("managed", f"is managed for deployment {mark.deployment}, and only prune removes it")
        if blocker := self._in_use.get(mark):
            return blocker
        if isinstance(resource, SecurityGroup) and resource.misnamed:
            return Blocker("disputed", f"has the mark of deployment {mark.deployment}, and no name of a group of it")
        return None

    def run_in_progress(self, resource: Resource, mark: Mark) -> Blocker | None:
        if self._evidence.project_gone and not isinstance(resource, Volume):
            return None
        if unknown := self._evidence.unknown(Volume):
            return unproven("may belong to a run that waits for a volume", unknown)
        if volume := self._busy.get(mark.deployment):
            return Blocker("run_in_progress", f"is of a deployment whose {volume} is still being made", (volume,))
        return None

    def youth(self, resource: Resource, mark: Mark) -> Blocker | None:
        """A run in progress takes back old floating IPs, groups and volumes, so its newest resource speaks for all."""
        youngest = self._youngest[mark]
        age = self._evidence.age(youngest)
        if youngest is resource or age >= self._min_age:
            return None
        return Blocker("too_young", f"belongs with {youngest}, which changed {span(age)} ago", (youngest,))

    def needed_by_members(self, leaving: Collection[str]) -> dict[str, Blocker]:
        """By ID, what a deployment shares and would lose with its last member, while one of those stays."""
        members: dict[Mark, Resource] = {}
        for mark, resource in self._marked:
            # What is kept and a managed port's address outlast their deployment, and must not keep its groups.
            is_port = isinstance(resource, Port) and resource.device_owner not in ROUTER_OWNERS
            if resource.id not in leaving and (
                is_port or (mark.instance and not (resource.keep or isinstance(resource, Volume)))
            ):
                members.setdefault(mark.shared, resource)
        shared = ((mark, r) for mark, r in self._marked if mark in members and kind_of(type(r)).follows_instances)
        return {resource.id: _deployment_blocker(mark, members[mark]) for mark, resource in shared}

    def _find_servers(self) -> None:
        for server in self._evidence.listed_servers.values():
            if server.mark:
                self._note_server(server.mark, server)
        # No listing shows a soft-deleted server. Only the ports that still name it lead to it.
        for mark, resource in self._marked:
            port = self._evidence.port_of(resource)
            if not port or not port.server_id:
                continue
            found = self._evidence.server(port.server_id)
            if isinstance(found, Unknown):
                blocker = Blocker("server_unproven", f"may belong to server {port.server_id}: {found.cause}")
                self._in_use.setdefault(mark, blocker)
                self._in_use.setdefault(mark.shared, blocker)
            elif found and found.mark == mark:
                self._note_server(mark, found)

    def _note_server(self, mark: Mark, server: Server) -> None:
        self._in_use.setdefault(mark, held_by_server("belongs to", server))
        self._in_use.setdefault(mark.shared, _deployment_blocker(mark, server))


def _deployment_blocker(mark: Mark, member: Resource) -> Blocker:
    return Blocker("deployment_in_use", f"is managed for deployment {mark.deployment}, which has {member}", (member,))
