"""Reads the answers to planning's questions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from .._base.errors import CloudError
from .._base.parallel import each
from .._cloud.client import Cloud
from .._model.facts import (
    ALL_NAMES,
    DEFAULT_GROUPS,
    DEFAULT_RULES,
    EXTENSIONS,
    FLAVORS,
    GROUPS,
    HAS_CINDER,
    IMAGES,
    KEY_PAIRS,
    NETWORKS,
    PORTS_WITH_IPS,
    PORTS_WITH_MACS,
    QOS_POLICIES,
    QUOTA_USE,
    ROUTER_PORTS,
    ROUTERS,
    SERVER_GROUPS,
    SUBNETS,
    SUBNETS_OF,
    VOLUME_TYPES,
    ZONES,
    Facts,
    Question,
    Unanswered,
)
from .._model.records import Named, Resource

T = TypeVar("T")

_ROUTER_OWNERS = [
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
]


class FactFinder:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._answers: dict[Question[Any], Any] = {}
        self.facts = Facts(cloud.project_id, self._answers)
        neutron, nova = cloud.neutron, cloud.nova
        self._readers: dict[Question[Any], Callable[..., Any]] = {
            EXTENSIONS: neutron.extensions,
            HAS_CINDER: lambda: cloud.cinder.available,
            FLAVORS: nova.flavors,
            KEY_PAIRS: nova.key_pairs,
            SERVER_GROUPS: nova.server_groups,
            ZONES: nova.zones,
            VOLUME_TYPES: cloud.cinder.types,
            DEFAULT_GROUPS: lambda: neutron.groups.owned(name="default"),
            DEFAULT_RULES: neutron.default_rules,
            ROUTERS: neutron.routers.visible,
            IMAGES: cloud.glance.images_called,
            ROUTER_PORTS: lambda network: neutron.ports.visible(network_id=network, device_owner=_ROUTER_OWNERS),
            NETWORKS: neutron.networks.called,
            SUBNETS: neutron.subnets.called,
            SUBNETS_OF: lambda networks: neutron.subnets.visible(network_id=networks),
            GROUPS: neutron.groups.called,
            QOS_POLICIES: neutron.qos_policies.called,
            QUOTA_USE: cloud.quotas,
            PORTS_WITH_IPS: lambda addresses: neutron.ports.visible(fixed_ips=[f"ip_address={a}" for a in addresses]),
            PORTS_WITH_MACS: lambda addresses: neutron.ports.visible(mac_address=addresses),
            ALL_NAMES: self._all,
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
