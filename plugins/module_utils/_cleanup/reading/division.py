"""Divides the evidence of a whole cloud among its projects. Pure, and linear in the size of the cloud."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from ..._kinds.floating_ip.record import FloatingIp
from ..._kinds.network.record import Network, Subnet
from ..._kinds.port.record import Port
from ..._kinds.port.uses import vips_of
from ..._kinds.router.record import NETWORKING, Router
from ..._kinds.security_group.record import SecurityGroup
from ..._kinds.trunk.record import Trunk
from ..._kinds.volume.record import VolumeSnapshot
from ..._model.connection import Project
from ..._model.resource import R, Resource
from ..._orphans.evidence import Evidence, Unknown

T = TypeVar("T")


def _by(keys: Callable[[T], Iterable[str | None]], items: Iterable[T]) -> dict[str | None, list[T]]:
    index = defaultdict(list)
    for item in items:
        for key in keys(item):
            index[key].append(item)
    return index


def _under(index: dict[str | None, list[R]], keys: Iterable[str | None]) -> list[R]:
    return list({item.id: item for key in keys for item in index.get(key, ())}.values())


class Division:
    """Each project gets what it owns, and whatever of the others' may hold that."""

    def __init__(self, whole: Evidence) -> None:
        self._whole = whole
        topology = [resource for resource in whole.resources if isinstance(resource, NETWORKING)]
        self._owned = _by(lambda r: [r.project_id], (r for r in whole.resources if not isinstance(r, VolumeSnapshot)))
        self._down_cell = [server for server in whole.listed_servers.values() if server.in_down_cell][:1]
        # By the ID of the owner, and of all that each refers to.
        self._ports = _by(lambda p: (p.project_id, p.id, p.device_id, *p.place_ids), whole.all(Port))
        self._addresses = _by(lambda a: (a.project_id, a.port_id, a.router_id, a.network_id), whole.all(FloatingIp))
        self._trunks = _by(lambda trunk: (trunk.project_id, *trunk.port_ids), whole.all(Trunk))
        self._topology = _by(lambda r: (r.project_id, r.network_id if isinstance(r, Subnet) else None), topology)
        self._rules = _by(
            lambda rule: [rule.remote_group_id], (rule for g in whole.all(SecurityGroup) for rule in g.rules)
        )
        self._snapshots = _by(lambda snapshot: [snapshot.volume_id], whole.all(VolumeSnapshot))
        granted = () if isinstance(whole.shared_ids, Unknown) else whole.shared_ids
        networks = whole.all(Network)
        lent = {network.id for network in networks if network.shared or network.external or network.id in granted}
        self._common_names = {r.name for r in topology if (r.network_id if isinstance(r, Subnet) else r.id) in lent}

    @property
    def owners(self) -> set[str]:
        return {key for key in self._owned if key}

    def share_of(self, project: Project, asked_about: Sequence[Resource] = ()) -> Evidence:
        whole, owned = self._whole, self._owned.get(project.id, [])
        keys = [project.id, *(resource.id for resource in (*owned, *asked_about))]
        addresses, trunks = _under(self._addresses, keys), _under(self._trunks, keys)
        beneath = [*(a.port_id for a in addresses if a.port_id), *(key for t in trunks for key in t.port_ids)]
        ports = _under(self._ports, [*keys, *beneath])
        ports = list({port.id: port for port in (*ports, *self._pairing(ports, project))}.values())
        topology = _under(self._topology, keys)
        topology = [replace(r, abandoned=project.is_gone) if isinstance(r, Router) else r for r in topology]
        others = (*ports, *addresses, *trunks, *topology, *_under(self._snapshots, keys), *self._down_cell)
        return replace(
            whole,
            resources=list({resource.id: resource for resource in (*owned, *others)}.values()),
            project_id=project.id,
            project_gone=project.is_gone,
            unlisted_servers={
                key: whole.server(key) for key in {port.server_id for port in ports} - {r.id for r in owned} if key
            },
            naming_rules=[rule for key in keys for rule in self._rules.get(key, ())],
            network_names=self._common_names | {r.name for r in topology if isinstance(r, (Network, Subnet))},
        )

    def _pairing(self, ports: Sequence[Port], project: Project) -> Iterator[Port]:
        """For each allowed pair that covers an address of these, one port of another project that lists it."""
        vips = self._whole.derived(vips_of)
        for listers in {(p.network_id, one.allowed): one.listers for p in ports for one in vips.pairings(p)}.values():
            yield from islice((lister for lister in listers if lister.project_id != project.id), 1)
