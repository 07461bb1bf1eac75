import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.inputs import (
    blank_narrowing,
    misspelt,
    unreachable_defaults,
)
from tests.unit.plugin_utils.builders import host


@pytest.mark.parametrize(
    ("role", "variable", "meant"),
    [
        ("cleanup", "portkeeper_cleanup_excludes", "cleanup_exclude"),
        ("cleanup", "portkeeper_cleanup_project", "cleanup_projects"),
        ("cleanup", "portkeeper_exclude", "cleanup_exclude"),
        ("cleanup", "portkeeper_cleanup_minage", "cleanup_min_age"),
        ("cleanup", "portkeeper_limt", "limit"),
        ("teardown", "portkeeper_limt", "limit"),
        ("teardown", "portkeper_limit", "limit"),
        ("teardown", "PORTKEEPER_LIMIT", "limit"),
        ("teardown", "portkeeper_expire", "expired"),
        ("teardown", "portkeeper_instance_list", "instances"),
        ("teardown", "portkeeper_default", "defaults"),
        ("provision", "portkeeper_max_deletion", "max_deletions"),
        ("provision", "portkeeper_protected", "protect"),
        ("provision", "portkeeper_unprotected", "unprotect"),
        ("provision", "portkeeper_prun", "prune"),
        ("provision", "portkeeper_cloud_name", "cloud"),
        ("provision_hosts", "portkeeper_deploymnet", "deployment"),
        ("provision_hosts", "PORTKEEPER_INSTANCE_FLAVOR", "instance_flavor"),
        ("provision", "PORTKEEPER_INSTANCE_FLAVOR", "instance_flavor"),
        ("provision", "Portkeeper_Region", "region_name"),
        ("provision_hosts", "portkeeper_flavor", "instance_flavor"),
        ("teardown_hosts", "portkeeper_instance_protected", "instance_protect"),
        ("teardown_hosts", "portkeeper_instance_nme", "instance_name"),
        ("teardown_hosts", "portkeeper_instance_flavour", "instance_flavor"),
    ],
)
def test_a_name_near_one_of_ours_is_an_error_even_beside_that(role, variable, meant):
    [words] = misspelt(role, [variable, f"portkeeper_{meant}"])
    assert words.startswith(variable) and f"did you mean portkeeper_{meant}?" in words


@pytest.mark.parametrize("role", ["provision", "provision_hosts", "teardown_hosts", "cleanup"])
def test_a_far_name_is_the_users_own(role):
    assert not [*misspelt(role, ["portkeeper_team", "PORTKEEPER_TICKET", "portkeeper_backup_window"])]


def test_what_is_not_an_input_is_passed_over():
    others = ("portkeeper", "portkeeper_result", "portkeeper_result_actions", "__portkeeper_cleaned", "port_limit")
    assert list(misspelt("teardown", dict.fromkeys([*others, "portkeeper_cleanup_select", "portkeeper_prune"]))) == []


@pytest.mark.parametrize(
    ("role", "variables", "is_refused"),
    [
        ("teardown", {"expired": "", "all": True}, True),
        ("teardown_hosts", {"expired": None}, True),
        ("teardown", {"expired": False}, False),
        ("provision", {"prune_except": " ", "prune": "Yes"}, True),
        ("provision_hosts", {"prune_except": "", "prune": True}, True),
        ("provision", {"prune_except": [], "prune": True}, False),
        ("provision", {"prune_except": "", "prune": False, "expired": ""}, False),
    ],
)
def test_empty_text_never_widens_a_removal(role, variables, is_refused):
    assert bool([*blank_narrowing(role, host(**variables))]) == is_refused


@pytest.mark.parametrize(
    ("role", "module", "option", "variable", "errors"),
    [
        ("provision", "instance_with_ports", "max_deletions", "other", [True]),
        ("provision_hosts", "instance_with_ports", "security_groups", "other", [True]),
        ("provision_hosts", "instance_with_ports", "flavor", "portkeeper_instance_flavor", []),
        ("teardown", "instance_with_ports", "protect", "other", [True]),
        ("teardown", "instance_with_ports", "prune", "other", [False]),
        ("cleanup", "orphan_port_cleanup", "exclude", "other", [True]),
        ("cleanup", "orphan_port_cleanup", "exclude", "portkeeper_cleanup_exclude", []),
    ],
)
def test_a_guard_in_module_defaults_is_not_passed_over(role, module, option, variable, errors):
    defaults = {f"portkeeper.openstack.{module}": {option: 1}}
    assert [is_error for is_error, _ in unreachable_defaults(role, defaults, {variable: 2})] == errors
