"""What planning may ask of the cloud."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from .._base.errors import CloudError
from .._cloud.client import Cloud
from .._engine.facts import Question
from .._kinds.port.record import ROUTER_OWNERS
from .._model.resource import Named, Resource

EXTENSIONS = Question(lambda cloud, _: cloud.neutron.extensions())
HAS_CINDER = Question(lambda cloud, _: cloud.cinder.available)
# The minor numbers of the highest microversions.
NOVA_VERSION = Question(lambda cloud, _: cloud.nova.highest_version())
CINDER_VERSION = Question(lambda cloud, _: cloud.cinder.highest_version())
HAS_OCTAVIA = Question(lambda cloud, _: cloud.octavia.available)
HAS_DESIGNATE = Question(lambda cloud, _: cloud.designate.available)
DNS_ZONES = Question(lambda cloud, _: cloud.designate.zones())
FLAVORS = Question(lambda cloud, _: cloud.nova.flavors())
KEY_PAIRS = Question(lambda cloud, _: cloud.nova.key_pairs())
SERVER_GROUPS = Question(lambda cloud, _: cloud.nova.server_groups())
ZONES = Question(lambda cloud, _: cloud.nova.zones())
VOLUME_TYPES = Question(lambda cloud, _: cloud.cinder.types())
VOLUME_ZONES = Question(lambda cloud, _: cloud.cinder.zones())
DEFAULT_TYPE_ZONES = Question(lambda cloud, _: cloud.cinder.default_type_zones())
DEFAULT_GROUPS = Question(lambda cloud, _: cloud.neutron.groups.owned(name="default"))
DEFAULT_RULES = Question(lambda cloud, _: cloud.neutron.default_rules())
ROUTERS = Question(lambda cloud, _: cloud.neutron.routers.visible())
STACKS = Question(lambda cloud, _: cloud.heat.stacks_if_allowed())
DEFAULT_QUOTAS = Question(lambda cloud, _: cloud.nova.default_quotas())
VOLUME_QUOTAS = Question(lambda cloud, _: cloud.cinder.detailed_quotas())
VOLUME_SNAPSHOTS = Question(lambda cloud, _: cloud.cinder.snapshots())

# About one name or ID.
OFFERED_BY_OCTAVIA = Question(lambda cloud, key: cloud.octavia.offered(key))
RECORDS_IN_ZONE = Question(lambda cloud, key: cloud.designate.records_in(key))
PLACED_SERVER = Question(lambda cloud, key: cloud.nova.showing_placement().server(key))
SERVER_ACTIONS = Question(lambda cloud, key: cloud.nova.actions(key))
IMAGES = Question(lambda cloud, reference: cloud.glance.images_called(reference))
ROUTER_PORTS = Question(lambda cloud, key: cloud.neutron.ports.visible(network_id=key, device_owner=ROUTER_OWNERS))

# About a frozenset of names, IDs or addresses.
NETWORKS = Question(lambda cloud, references: cloud.neutron.networks.called(references))
SUBNETS = Question(lambda cloud, references: cloud.neutron.subnets.called(references))
SUBNETS_OF = Question(lambda cloud, ids: cloud.neutron.subnets.visible(network_id=ids))
GROUPS = Question(lambda cloud, references: cloud.neutron.groups.called(references))
GROUP_USERS = Question(lambda cloud, ids: cloud.neutron.ports_in_groups(ids))
SUBNET_POOLS = Question(lambda cloud, references: cloud.neutron.subnet_pools.called(references))
QOS_POLICIES = Question(lambda cloud, references: cloud.neutron.qos_policies.called(references))
ADDRESS_GROUPS = Question(lambda cloud, references: cloud.neutron.address_groups.called(references))
QUOTA_USE = Question(lambda cloud, names: cloud.quotas(names))
PORTS_WITH_IPS = Question(lambda cloud, ips: cloud.neutron.ports.visible(fixed_ips=[f"ip_address={ip}" for ip in ips]))
PORTS_WITH_MACS = Question(lambda cloud, macs: cloud.neutron.ports.visible(mac_address=macs))


def _all_called(cloud: Cloud, noun: str) -> Sequence[Named | Resource]:
    listings: dict[str, Callable[[], Sequence[Named | Resource]]] = {
        "image": cloud.glance.images,
        "network": cloud.neutron.networks.visible,
        "subnet": cloud.neutron.subnets.visible,
        "security group": cloud.neutron.groups.owned,
    }
    with suppress(CloudError):
        return listings[noun]()
    return []


# About one of those nouns. It serves only for wording, so a failed read answers with none.
ALL_NAMES = Question(_all_called)
