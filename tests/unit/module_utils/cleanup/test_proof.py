"""How often the second look lists a network's ports, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.reading import proof
from tests.unit.module_utils.builders import port


@pytest.mark.parametrize(("size", "between_batches", "is_seen"), [(999, 0, True), (5000, 10, True), (5000, 9, False)])
def test_a_large_listing_serves_only_for_as_long_as_it_took(size, between_batches, is_seen, monkeypatch):
    clock, ports = SimpleNamespace(now=0), [port(str(n), project_id="theirs") for n in range(size)]
    monkeypatch.setattr(proof, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def visible(network_id):
        clock.now += 10 * len(network_id)
        return [found for found in ports if found.network_id in network_id]

    cloud = SimpleNamespace(project_id="ours", neutron=SimpleNamespace(ports=SimpleNamespace(visible=visible)))
    neighbours = proof.Neighbours()
    assert neighbours.news(cloud, ["app"]) == []

    ports.append(lister := port("lister", project_id="theirs", pairs=["10.0.0.5"]))
    clock.now += between_batches
    assert neighbours.news(cloud, ["app"]) == ([lister] if is_seen else [])
