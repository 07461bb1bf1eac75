import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._options.connection import CONNECTION_OPTIONS
from ansible_collections.portkeeper.openstack.plugins.modules.instance_with_ports import MODULE
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.leftovers import cleanup_options
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.list_form import (
    instances_to_clean,
    module_options,
    provision_options_of,
)
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.names import variable_names
from tests.unit.plugin_utils.builders import OMIT, UNSET, host

DONE = {"instances": [{"name": "a"}]}


def options_of(role, **variables):
    return module_options(role, host(deployment="shop", **variables))


@pytest.mark.parametrize("role", ["provision", "teardown", "release"])
def test_each_documented_variable_reaches_the_module_as_one_of_its_options(role):
    read_elsewhere = {"plan_file", "add_hosts", "host_address", *CONNECTION_OPTIONS} - {"wait"}
    for name in variable_names(role) - read_elsewhere:
        options = module_options(role, host(**{name: {"protect": "given"}}))
        assert {"protect": "given"} in options.values(), name
        assert options.keys() <= MODULE.all_options.keys()


@pytest.mark.parametrize("guard", ["limit", "max_deletions", "approved_plan", "instances"])
def test_null_lifts_no_guard_of_a_teardown_and_omit_is_not_given(guard):
    assert options_of("teardown", **{guard: None})[guard] == ""
    assert guard not in options_of("teardown", **{guard: OMIT})


def test_a_missing_deployment_is_never_the_default_one():
    assert module_options("provision", host(deployment=None))["deployment"] == ""


@pytest.mark.parametrize(
    ("variables", "scope"),
    [
        ({"prune": True}, {"instances": "a"}),
        ({"all": "yes"}, {"prune": "yes", "declared_instances": "a"}),
        ({"all": "no"}, {"prune": "no", "instances": "a"}),
        ({"all": True, "expired": "no"}, {"prune": True, "declared_instances": "a"}),
        ({"all": True, "expired": True}, {"instances": "a"}),
        ({"all": True, "expired": "ture"}, {"instances": "a"}),
    ],
)
def test_only_all_without_expired_widens_a_teardown(variables, scope):
    options = options_of("teardown", instances="a", **variables)
    assert {key: options[key] for key in options.keys() & {"prune", "instances", "declared_instances"}} == scope


@pytest.mark.parametrize(
    ("role", "variables", "examined"),
    [
        ("provision", {"instances": "a, b"}, "a, b"),
        ("provision", {"instances": "a, b", "prune": " True "}, None),
        ("provision", {"instances": "a, b", "prune": True, "limit": "*"}, None),
        ("provision", {"instances": "a, b", "prune": True, "limit": "a"}, ["a"]),
        ("provision", {"instances": "a, b", "prune": True, "prune_except": "c"}, "a, b"),
        ("provision", {"managed_ports": [], "prune": True}, []),
        ("teardown", {"instances": "a, b", "prune": True}, "a, b"),
        ("teardown", {"all": True}, None),
        ("teardown", {"all": True, "limit": "a"}, ["a"]),
        ("teardown", {"all": True, "expired": True}, ["a"]),
    ],
)
def test_the_cleanup_reaches_no_further_than_the_run(role, variables, examined):
    options = options_of(role, **variables)
    assert cleanup_options(options, DONE, instances_to_clean(options, DONE)).get("instances") == examined


def test_another_hosts_options_are_compared_as_far_as_they_are_known():
    other = host(instances=["b"], managed_ports=UNSET, name="the user's own")
    assert provision_options_of(other, ["instances", "managed_ports", "name"]) == {"instances": ["b"]}
