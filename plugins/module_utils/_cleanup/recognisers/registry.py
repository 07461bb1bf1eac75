"""The tools that `made_by` knows. One row here and one file beside it add another."""

from __future__ import annotations

from ..._kinds.port.record import Port
from ..._model.deletion import Blocker
from ..._model.resource import Resource
from .base import Recogniser
from .cloud_provider import CloudProvider
from .cluster_api import ClusterApi
from .gardener import Gardener
from .heat import HeatStacks
from .juju import Juju
from .kuryr import Kuryr
from .magnum import Magnum

OURSELVES = "portkeeper"
# The surest come first.
RECOGNISERS: dict[str, type[Recogniser]] = {
    "cluster_api": ClusterApi,
    "juju": Juju,
    "gardener": Gardener,
    "cloud_provider_openstack": CloudProvider,
    "kuryr": Kuryr,
    "magnum": Magnum,
    "heat": HeatStacks,
}
TOOLS = (OURSELVES, *RECOGNISERS)


def is_made_by(tool: str, resource: Resource, port: Port | None) -> bool:
    if resource.mark or tool == OURSELVES:
        return bool(resource.mark) and tool == OURSELVES
    return RECOGNISERS[tool].made(resource, port)


def maker_of(resource: Resource, port: Port | None) -> str | None:
    return next((tool for tool in TOOLS if is_made_by(tool, resource, port)), None)


def manager_of(resource: Resource, *, stacks_are_known: bool) -> str | None:
    """The tool that an import leaves it to. What has only the name of a stack's resource has been let go of."""
    tools = (tool for tool in RECOGNISERS if not (stacks_are_known and tool in {"magnum", "heat"}))
    return next((tool for tool in tools if RECOGNISERS[tool].manages(resource)), None)


def managed_blocker(resource: Resource) -> Blocker | None:
    """For a network, server or the like. A sleeping installation has little else to show that it lives."""
    tool = manager_of(resource, stacks_are_known=True)
    if tool and RECOGNISERS[tool] is not CloudProvider:
        return Blocker("installation_alive", f"is managed by {tool}, which may still count on it")
    return None
