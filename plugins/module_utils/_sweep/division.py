"""Divides the evidence of a whole cloud among its projects. Pure, and linear in the size of the cloud."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from ipaddress import ip_network
from typing import TypeVar

from .._model.infrastructure import Network, Router, Subnet
from .._model.projects import Project
from .._model.records import Port, Resource, SecurityGroup
from .evidence import Evidence, Unknown

T = TypeVar("T")
R = TypeVar("R", bound=Resource)


def _by(keys: Callable[[T], Iterable[str | None]], items: Iterable[T]) -> dict[str | None, list[T]]:
    index = defaultdict(list)
    for item in items:
        for key in keys(item):
            index[key].append(item)
    return index


def _owned(resources: Iterable[R]) -> dict[str | None, list[R]]:
    return _by(lambda resource: [resource.project_id], resources)


def _under(index: dict[str | None, list[R]], keys: Iterable[str | None]) -> list[R]:
    return list({item.id: item for key in keys for item in index.get(key, ())}.values())


class Division:
    """Each project gets what it owns, and whatever of the others' may hold that."""

    def __init__(self, whole: Evidence) -> None:
        self._whole = whole
        self._owned = _owned((*whole.ports, *whole.floating_ips, *whole.trunks, *whole.groups, *whole.fabric))
        self._servers = _owned(whole.listed_servers.values())
        self._volumes = _owned(whole.all_volumes)
        self._down_cell = [server for server in whole.listed_servers.values() if server.in_down_cell][:1]
        # By the ID of the owner, and of all that each refers to.
        self._ports = _by(
            lambda p: (
                p.project_id,
                p.id,
                p.network_id,
                p.device_id,
                *p.security_groups,
                *(f.subnet_id for f in p.fixed_ips),
            ),
            whole.ports,
        )
        self._addresses = _by(lambda a: (a.project_id, a.port_id, a.router_id, a.network_id), whole.floating_ips)
        self._trunks = _by(lambda trunk: (trunk.project_id, *trunk.port_ids), whole.trunks)
        self._fabric = _by(lambda r: (r.project_id, r.network_id if isinstance(r, Subnet) else None), whole.fabric)
        self._rules = _by(lambda rule: [rule.remote_group_id], (rule for g in whole.groups for rule in g.rules))
        snapshots = () if isinstance(whole.volume_snapshots, Unknown) else whole.volume_snapshots
        self._snapshots = _by(lambda snapshot: [snapshot.volume_id], snapshots)
        granted = () if isinstance(whole.shared_ids, Unknown) else whole.shared_ids
        networks = (r for r in whole.fabric if isinstance(r, Network))
        lent = {network.id for network in networks if network.shared or network.external or network.id in granted}
        self._common_names = {r.name for r in whole.fabric if (r.network_id if isinstance(r, Subnet) else r.id) in lent}
        # By network and allowed pair, a port of each project that lists it.
        self._listers: dict[tuple[str, object], dict[str, Port]] = defaultdict(dict)
        self._pair_sizes: dict[tuple[str, int], set[int]] = defaultdict(set)
        for port in whole.ports:
            for allowed in (ip_network(pair.ip_address, strict=False) for pair in port.address_pairs):
                if allowed.prefixlen:
                    self._listers[port.network_id, allowed][port.project_id] = port
                    self._pair_sizes[port.network_id, allowed.version].add(allowed.prefixlen)

    @property
    def owners(self) -> set[str]:
        return {key for index in (self._owned, self._servers, self._volumes) for key in index if key}

    def share_of(self, project: Project, asked_about: Sequence[Resource] = ()) -> Evidence:
        whole, owned = self._whole, self._owned.get(project.id, [])
        servers, volumes = self._servers.get(project.id, []), self._volumes.get(project.id, [])
        keys = [project.id, *(resource.id for resource in (*owned, *servers, *asked_about))]
        addresses, trunks = _under(self._addresses, keys), _under(self._trunks, keys)
        beneath = [*(a.port_id for a in addresses if a.port_id), *(key for t in trunks for key in t.port_ids)]
        ports = _under(self._ports, [*keys, *beneath])
        ports = list({port.id: port for port in (*ports, *self._pairing(ports, project))}.values())
        fabric = _under(self._fabric, keys)
        return replace(
            whole,
            project_id=project.id,
            project_gone=project.is_gone,
            ports=ports,
            floating_ips=addresses,
            trunks=trunks,
            groups=[group for group in owned if isinstance(group, SecurityGroup)],
            fabric=[replace(r, abandoned=project.is_gone) if isinstance(r, Router) else r for r in fabric],
            volumes=whole.volumes if isinstance(whole.volumes, Unknown) else [v for v in volumes if v.mark],
            other_volumes=[volume for volume in volumes if not volume.mark],
            volume_snapshots=whole.volume_snapshots
            if isinstance(whole.volume_snapshots, Unknown)
            else _under(self._snapshots, (volume.id for volume in volumes)),
            servers=whole.servers if isinstance(whole.servers, Unknown) else [*servers, *self._down_cell],
            unlisted_servers={
                key: whole.server(key) for key in {port.server_id for port in ports} - {s.id for s in servers} if key
            },
            naming_rules=[rule for key in keys for rule in self._rules.get(key, ())],
            network_names=self._common_names | {r.name for r in fabric if isinstance(r, (Network, Subnet))},
        )

    def _pairing(self, ports: Sequence[Port], project: Project) -> Iterator[Port]:
        """For each allowed pair that covers an address of these, one port of another project that lists it."""
        for port in ports:
            for fixed in port.fixed_ips:
                for size in self._pair_sizes.get((port.network_id, 6 if ":" in fixed.ip_address else 4), ()):
                    prefix = ip_network((fixed.ip_address, size), strict=False)
                    listers = self._listers.get((port.network_id, prefix), {})
                    if other := next((lister for owner, lister in listers.items() if owner != project.id), None):
                        yield other
