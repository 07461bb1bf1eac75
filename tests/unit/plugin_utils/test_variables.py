import datetime

import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._variables import HostVariables
from tests.unit.plugin_utils.builders import OMIT, task


def evaluated(value):
    ansible = task(templater=lambda _variables: lambda _values: {"value": "by Ansible"})
    return HostVariables(ansible, {"inventory_hostname": "web1"}).evaluate("label", value)


@pytest.mark.parametrize(
    "value",
    ["{{ a }}", ["{% if a %}"], {"a": {"b": "{# c #}"}}, {"{{ a }}": 1}, "#jinja2:", [OMIT], datetime.date(2026, 1, 1)],
)
def test_ansible_evaluates_whatever_may_differ_from_its_text(value):
    assert evaluated(value) == "by Ansible"


@pytest.mark.parametrize("value", [None, "a {b}", {"a": {"b": [{}, 1.5, True]}}])
def test_any_other_value_is_itself(value):
    assert evaluated(value) == value
