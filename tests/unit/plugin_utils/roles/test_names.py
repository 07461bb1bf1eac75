from pathlib import Path

import pytest
import yaml

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.findings import Refusal
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.names import refuse_oversized, variable_names

SPECS = sorted(Path(__file__).parents[4].glob("roles/*/meta/argument_specs.yml"))


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.parents[1].name)
def test_a_role_s_variables_are_those_of_its_spec(path):
    declared = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"].keys()
    known = {f"portkeeper_{name}" for name in variable_names(path.parents[1].name)}
    assert declared <= known and all(name.startswith("portkeeper_instance_") for name in known - declared)


def test_aliases_are_counted_through_templates_and_only_where_they_are_used():
    huge = ["x"]
    for _ in range(9):
        huge = [huge] * 10
    variables = {"inventory_hostname": "web1", "huge": huge, "near": {"a": "{{ huge | first }}"}}
    refuse_oversized(variables | {"portkeeper_auth": "huge {{ portkeeper_auth }}"})
    with pytest.raises(Refusal) as raised:
        refuse_oversized(variables | {"portkeeper_auth": ["{{ near }}"]})
    assert raised.value.message == "host web1: huge: holds more values than the limit of 1000000"
