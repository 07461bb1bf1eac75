"""The cloud's services in memory, as the lab runs them. tests/contract holds the two together."""

from . import (
    cinder,
    designate,
    glance,
    keystone,
    neutron,
    neutron_floating_ips,
    neutron_groups,
    neutron_networks,
    neutron_ports,
    neutron_trunks,
    nova,
    nova_actions,
    nova_extras,
    octavia,
)
from .http import Call, NotImitated, serve
from .seed import add_project, seed
from .store import Caller, Store

# Importing a service registers its routes.
SERVICES = (
    cinder,
    glance,
    neutron,
    neutron_floating_ips,
    neutron_groups,
    neutron_ports,
    neutron_trunks,
    nova,
    nova_actions,
    nova_extras,
    neutron_networks,
    octavia,
    designate,
    keystone,
)

__all__ = ["Call", "Caller", "NotImitated", "Store", "add_project", "seed", "serve"]
