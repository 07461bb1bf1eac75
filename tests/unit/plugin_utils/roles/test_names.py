import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.findings import Refusal
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.names import refuse_oversized


def test_aliases_are_counted_through_templates_and_only_where_they_are_used():
    huge = ["x"]
    for _ in range(9):
        huge = [huge] * 10
    variables = {"inventory_hostname": "web1", "huge": huge, "near": {"a": "{{ huge | first }}"}}
    refuse_oversized(variables | {"portkeeper_auth": "huge {{ portkeeper_auth }}"})
    with pytest.raises(Refusal) as raised:
        refuse_oversized(variables | {"portkeeper_auth": ["{{ near }}"]})
    assert raised.value.message == "host web1: huge: holds more values than the limit of 1000000"
