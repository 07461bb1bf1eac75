"""The lab's `tenants`, on the simulation."""

from tests.integration.cleanup.tenants import Tenants
from tests.simulation.cloud import add_project

from .hand import SimulatedCloud


class SimulatedTenants(Tenants):
    def __init__(self, cloud: SimulatedCloud) -> None:
        self.admin, self._store = cloud.admin, cloud.store

    def new(self, name: str) -> SimulatedCloud:
        member = SimulatedCloud(self._store, add_project(self._store, name, is_empty=True))
        member.create_network("app", {"app": "10.60.0.0/24"})
        return member
