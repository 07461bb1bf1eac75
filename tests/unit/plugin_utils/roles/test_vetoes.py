import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.vetoes import deployment_vetoes
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._variables import BadVariable
from tests.unit.plugin_utils.builders import UNSET, host


def test_a_teardown_hears_of_what_is_borrowed_or_moved():
    vetoes = {"volumes": [{"existing": "x"}], "moved_from": {"deployment": "old", "name": "a"}, "protect": True}
    ports = [{"network": UNSET, "floating_ip": {"address": "192.0.2.1"}}, {"existing": "theirs"}]
    heard = deployment_vetoes(host(defaults=vetoes | {"image": UNSET, "ports": ports}))
    assert heard == {"defaults": vetoes | {"ports": [ports[0] | {"network": None}, ports[1]]}}


@pytest.mark.parametrize("defaults", [{"protect": UNSET}, UNSET, ["a list"]])
def test_a_veto_that_cannot_be_read_is_an_error_that_names_the_variable_once(defaults):
    with pytest.raises(BadVariable) as raised:
        deployment_vetoes(host(defaults=defaults))
    assert str(raised.value).count("portkeeper_defaults: ") == 1
