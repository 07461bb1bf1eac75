"""Octavia: which ports are the VIPs of load balancers."""

from __future__ import annotations

from collections.abc import Collection

from .._base.errors import tolerating
from .._base.parallel import each
from .._kinds.load_balancer.record import LoadBalancer
from .service import Query, Service

# A filter takes one value. For more networks than this, one listing of everything costs less.
MOST_NETWORKS_ASKED_SINGLY = 8


class Octavia(Service):
    title = "Octavia"
    catalog_type = "load-balancer"
    version_path = "/v2.0"

    @property
    def url(self) -> str:
        """A catalog may name either spelling of the version, or none."""
        return super().url.removesuffix(self.version_path).removesuffix("/v2") + self.version_path

    def balancers_on(self, network_ids: Collection[str]) -> list[LoadBalancer]:
        """At least those whose VIP is on one of these networks: the project's, or for an admin, anyone's."""
        if not self.available:
            return []
        queries: list[Query] = [{"project_id": self.project_id}]
        if self._transport.login.is_admin:
            is_few = len(network_ids) <= MOST_NETWORKS_ASKED_SINGLY
            queries = [{"vip_network_id": key} for key in sorted(network_ids)] if is_few else [{}]
        return [balancer for some in each(self._balancers, queries) for balancer in some]

    def balancers(self) -> list[LoadBalancer]:
        """The project's. Many clouds give Octavia only to some users."""
        with tolerating(403):
            return self._balancers({"project_id": self.project_id}) if self.available else []
        return []

    def _balancers(self, query: Query) -> list[LoadBalancer]:
        listed = self.listing("/lbaas/loadbalancers", "loadbalancers", query)
        return [LoadBalancer(id=raw["id"], name=raw["name"] or "", vip_port_id=raw["vip_port_id"]) for raw in listed]
