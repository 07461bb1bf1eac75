from ansible_collections.portkeeper.openstack.plugins.module_utils._base.budget import time_budget
from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.neutron import Table
from tests.unit.module_utils.cloud.scripted import Scripted


@time_budget(60)
def test_a_listing_is_used_again_only_for_its_marks_and_until_the_next_write():
    service = Scripted(lambda _query: (200, {"ports": []}))
    ports = Table(service, "/ports", dict)

    def listings_for(marks):
        before = len(service.urls)
        ports.last_seen(marks)
        return len(service.urls) - before

    service.request("PUT", "/ports/1", {})
    assert [listings_for(marks) for marks in (["a", "b"], ["a"], ["c"], ["c"])] == [1, 0, 1, 0]
    service.request("DELETE", "/ports/1")
    assert listings_for(["c"]) == 1
