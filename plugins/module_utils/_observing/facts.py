"""Reads the answers to planning's questions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from .._base.errors import CloudError
from .._base.parallel import each
from .._cloud.client import Cloud
from .._model import facts as ask
from .._model.facts import Facts, Question, Unanswered
from .._model.records import ROUTER_OWNERS, Named, Resource
from .project import read_stacks

T = TypeVar("T")


class FactFinder:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._answers: dict[Question[Any], Any] = {}
        self.facts = Facts(cloud.project_id, self._answers)
        neutron, nova = cloud.neutron, cloud.nova
        self._readers: dict[Question[Any], Callable[..., Any]] = {
            ask.EXTENSIONS: neutron.extensions,
            ask.HAS_CINDER: lambda: cloud.cinder.available,
            ask.NOVA_VERSION: nova.highest_version,
            ask.CINDER_VERSION: cloud.cinder.highest_version,
            ask.GROUP_USERS: neutron.ports_in_groups,
            ask.FLAVORS: nova.flavors,
            ask.KEY_PAIRS: nova.key_pairs,
            ask.SERVER_GROUPS: nova.server_groups,
            ask.ZONES: nova.zones,
            ask.VOLUME_TYPES: cloud.cinder.types,
            ask.VOLUME_ZONES: cloud.cinder.zones,
            ask.DEFAULT_TYPE_ZONES: cloud.cinder.default_type_zones,
            ask.DEFAULT_GROUPS: lambda: neutron.groups.owned(name="default"),
            ask.DEFAULT_RULES: neutron.default_rules,
            ask.STACKS: lambda: read_stacks(cloud),
            ask.ROUTERS: neutron.routers.visible,
            ask.MEMBER_QUOTA: nova.member_quota,
            ask.DEFAULT_QUOTAS: nova.default_quotas,
            ask.VOLUME_QUOTAS: cloud.cinder.detailed_quotas,
            ask.VOLUME_SNAPSHOTS: cloud.cinder.snapshots,
            ask.PLACED_SERVER: lambda server_id: nova.showing_placement().server(server_id),
            ask.SERVER_ACTIONS: nova.actions,
            ask.IMAGES: cloud.glance.images_called,
            ask.ROUTER_PORTS: lambda network: neutron.ports.visible(network_id=network, device_owner=ROUTER_OWNERS),
            ask.NETWORKS: neutron.networks.called,
            ask.SUBNETS: neutron.subnets.called,
            ask.SUBNETS_OF: lambda networks: neutron.subnets.visible(network_id=networks),
            ask.GROUPS: neutron.groups.called,
            ask.SUBNET_POOLS: neutron.subnet_pools.called,
            ask.QOS_POLICIES: neutron.qos_policies.called,
            ask.QUOTA_USE: cloud.quotas,
            ask.PORTS_WITH_IPS: lambda addresses: neutron.ports.visible(
                fixed_ips=[f"ip_address={a}" for a in addresses]
            ),
            ask.PORTS_WITH_MACS: lambda addresses: neutron.ports.visible(mac_address=addresses),
            ask.ALL_NAMES: self._all,
        }

    def answering(self, plan: Callable[[], T]) -> T:
        while True:
            try:
                return plan()
            except Unanswered as unanswered:
                questions = unanswered.args
            self._answers.update(zip(questions, each(self._read, questions), strict=True))

    def _read(self, question: Question[Any]) -> Any:
        read, subject = self._readers[question.about(None)], question.subject
        return read() if subject is None else read(sorted(subject) if isinstance(subject, frozenset) else subject)

    def _all(self, noun: str) -> Sequence[Named | Resource]:
        neutron = self._cloud.neutron
        listings: dict[str, Callable[[], Sequence[Named | Resource]]] = {
            "image": self._cloud.glance.images,
            "network": neutron.networks.visible,
            "subnet": neutron.subnets.visible,
            "security group": neutron.groups.owned,
        }
        with suppress(CloudError):
            return listings[noun]()
        return []
