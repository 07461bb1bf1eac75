"""Server groups and key pairs. Nova edits neither."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

from .._model.infrastructure import KeyPair, ServerGroup
from .._model.labels import Labels
from .._model.records import Json, Server
from .._model.snapshot import Hold, Snapshot
from .base import Grounds, Holds, Kind, R, Surroundings
from .lookout import Lookout

if TYPE_CHECKING:
    from .._cloud.client import Cloud


class _Fixed(Kind[R]):
    optional = True

    def reread(self, look: Lookout, ids: list[str]) -> list[R]:
        return self.listed(look.cloud, None, None)

    def surroundings(self, look: Lookout, doomed: Sequence[R], serving: Collection[str]) -> Surroundings:
        return Surroundings([])

    def relabel(self, cloud: Cloud, resource: R, labels: Labels) -> R:
        raise NotImplementedError


class ServerGroups(_Fixed[ServerGroup]):
    record = ServerGroup

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[ServerGroup]:
        return cloud.nova.server_groups()

    def holds(self, doomed: Sequence[ServerGroup], grounds: Grounds, snapshot: Snapshot) -> Holds:
        """Nova would delete it all the same."""
        for group in doomed:
            if members := tuple(Server(id=key) for key in group.members if key not in snapshot.leaving):
                yield group.id, Hold("in_use", f"has the member {members[0]}", members)

    def create(self, cloud: Cloud, body: Json) -> ServerGroup:
        return cloud.nova.create_server_group(body)

    def delete(self, cloud: Cloud, resource: ServerGroup) -> None:
        cloud.nova.delete(f"/os-server-groups/{resource.id}")


class KeyPairs(_Fixed[KeyPair]):
    record = KeyPair

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[KeyPair]:
        return cloud.nova.key_pairs()

    def holds(self, doomed: Sequence[KeyPair], grounds: Grounds, snapshot: Snapshot) -> Holds:
        """A server keeps its own copy of the key."""
        return iter(())

    def create(self, cloud: Cloud, body: Json) -> KeyPair:
        return cloud.nova.create_key_pair(body)

    def delete(self, cloud: Cloud, resource: KeyPair) -> None:
        cloud.nova.delete(f"/os-keypairs/{quote(resource.name, safe='')}")
