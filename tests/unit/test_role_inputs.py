import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._role_inputs import (
    blank_narrowing,
    misspelt,
    safeguards_in,
    save_plan,
    unreachable_defaults,
)
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._sizes import oversized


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
    others = ("portkeeper", "portkeeper_result", "portkeeper_result_actions", "__portkeeper_swept", "port_limit")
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
    given = {f"portkeeper_{name}": value for name, value in variables.items()}
    assert bool([*blank_narrowing(role, given, lambda value: value)]) == is_refused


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
    defaults = [{f"portkeeper.openstack.{module}": {option: 1}}]
    assert [is_error for is_error, _ in unreachable_defaults(role, defaults, {variable: 2})] == errors


def test_a_teardown_hears_of_what_is_borrowed_or_moved():
    vetoes = {"volumes": [{"existing": "x"}], "moved_from": {"deployment": "old", "name": "a"}, "protect": True}
    ports = [{"network": "{{ unset }}", "floating_ip": {"address": "192.0.2.1"}}, {"existing": "theirs"}]

    def template(value):
        if value == "{{ unset }}":
            raise ValueError
        return value

    heard = safeguards_in(vetoes | {"image": "{{ unset }}", "ports": ports}, template)
    assert heard == vetoes | {"ports": [ports[0] | {"network": None}, ports[1]]}


def test_a_new_plan_is_its_owners_alone_and_a_replaced_one_keeps_its_mode(tmp_path):
    file = tmp_path / "plan.json"
    save_plan(str(file), {"long": "x" * 99})
    assert file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o640)
    save_plan(str(file), {})
    assert (file.stat().st_mode & 0o777, file.read_text()) == (0o640, "{}\n")


def test_aliases_are_counted_through_templates_and_only_where_they_are_used():
    huge = ["x"]
    for _ in range(9):
        huge = [huge] * 10
    variables = {"huge": huge, "near": {"a": "{{ huge | first }}"}, "far": ["{{ near }}"], "plain": "huge {{ plain }}"}
    assert [*oversized(["far"], variables)] == ["huge: holds more values than the limit of 1000000"]
    assert not [*oversized(["plain"], variables)]
