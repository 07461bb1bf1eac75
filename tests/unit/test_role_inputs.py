import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._role_inputs import misspelt


@pytest.mark.parametrize(
    ("role", "variable", "meant", "is_error"),
    [
        ("cleanup", "portkeeper_cleanup_excludes", "cleanup_exclude", True),
        ("cleanup", "portkeeper_cleanup_project", "cleanup_projects", True),
        ("cleanup", "portkeeper_exclude", "cleanup_exclude", True),
        ("cleanup", "portkeeper_cleanup_minage", "cleanup_min_age", True),
        ("cleanup", "portkeeper_limt", "limit", False),
        ("teardown", "portkeeper_limt", "limit", True),
        ("teardown", "portkeper_limit", "limit", True),
        ("teardown", "PORTKEEPER_LIMIT", "limit", True),
        ("teardown", "portkeeper_expire", "expired", True),
        ("teardown", "portkeeper_instance_list", "instances", True),
        ("teardown", "portkeeper_default", "defaults", True),
        ("provision", "portkeeper_max_deletion", "max_deletions", True),
        ("provision", "portkeeper_protected", "protect", True),
        ("provision", "portkeeper_unprotected", "unprotect", False),
        ("provision", "portkeeper_prun", "prune", False),
        ("provision", "portkeeper_cloud_name", "cloud", False),
        ("provision_hosts", "portkeeper_deploymnet", "deployment", True),
        ("provision_hosts", "portkeeper_flavor", "instance_flavor", False),
        ("teardown_hosts", "portkeeper_instance_protected", "instance_protect", True),
        ("teardown_hosts", "portkeeper_instance_nme", "instance_name", True),
        ("teardown_hosts", "portkeeper_instance_flavour", "instance_flavor", False),
    ],
)
def test_an_unknown_variable_gets_the_nearest_name(role, variable, meant, is_error):
    [(fails, words)] = misspelt(role, {variable: "x"})
    assert fails == is_error and words.endswith(f"did you mean portkeeper_{meant}?")
    assert [fails for fails, _ in misspelt(role, {variable: "x", f"portkeeper_{meant}": "x"})] == [False]


def test_what_is_not_an_input_is_passed_over():
    others = ("portkeeper", "portkeeper_result", "portkeeper_result_actions", "__portkeeper_swept", "port_limit")
    assert list(misspelt("teardown", dict.fromkeys([*others, "portkeeper_cleanup_select", "portkeeper_prune"]))) == []
