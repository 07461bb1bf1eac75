"""What comes from the declarations of the options is current, and the code reads all that is declared."""

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils._options.guards import GUARD_OPTIONS
from plugins.plugin_utils._roles.hosts.calls import FALLBACKS, SHARED
from tests.docs.generators.everything import files
from tests.docs.parsers import inventory_parser, module_parser
from tests.docs.sources import documented


def test_the_generated_files_are_current():
    assert [str(path) for path, text in files().items() if path.read_text() != text] == [], "run: make docs"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("prune", {"type": "bool", "default": False}),
        ("instances", {"type": "list", "elements": "dict"}),
        ("instances.ports.trunk.subports.segmentation_id", {"type": "int", "required": True}),
        ("defaults.boot_volume.size", {"type": "int"}),
        ("managed_ports.floating_ip.address", {"type": "str"}),
        ("managed_security_groups.rules.direction", {"choices": ["ingress", "egress"], "default": "ingress"}),
        ("managed_security_groups.ignore_changes", {"elements": "str", "choices": ["rules", "tags"]}),
        ("ca_cert", {"type": "path", "aliases": ["cacert"]}),
    ],
)
def test_the_documentation_has_the_types_at_every_depth(path, expected):
    option = {"suboptions": documented("module")["instance_with_ports"].options}
    for name in path.split("."):
        option = option["suboptions"][name]
    assert expected.items() <= option.items()


VALID = {
    "instance_with_ports": {"name": "a", "image": "i", "flavor": "f", "ports": "n"},
    "declaration_info": {"deployment": "shop"},
}


@pytest.mark.parametrize("name", documented("module"))
def test_a_module_parses_each_option_that_it_documents(name):
    """No option takes this value, so one that draws no complaint is never read."""
    unread = set()
    for key in documented("module")[name].options:
        valid = {
            option: value for option, value in VALID.get(name, {}).items() if (option, key) != ("name", "instances")
        }
        if not any(key in problem for problem in module_parser(name).problems(valid | {key: [[1.5]]})):
            unread.add(key)
    # These are taken so that one entry of module_defaults serves all modules. `Module.perform` reads the first.
    assert unread <= {"progress_file", *(["wait"] if name != "instance_with_ports" else [])}


def test_the_inventory_plugin_parses_each_option_that_it_documents():
    for key in documented("inventory")["instances"].options.keys() - {"plugin"}:
        [problem] = inventory_parser().problems({key: [[1.5]]})
        assert problem.startswith(f"{key}: ") and "unknown option" not in problem


@pytest.mark.parametrize("role", documented("role"))
@pytest.mark.parametrize("value", ["", "- {name: a, b: c}\n- d", " Yes", "1h", 5, False, None, ["a"], {"a": "b"}])
def test_ansibles_check_of_a_role_leaves_every_value_to_the_parser(role, value):
    spec = {name: option for name, option in documented("role")[role].options.items() if "choices" not in option}
    assert ArgumentSpecValidator(spec).validate(dict.fromkeys(spec, value)).error_messages == []


def variables_of(role):
    return {name.removeprefix("portkeeper_") for name in documented("role")[role].options}


def test_teardown_offers_each_guard():
    assert GUARD_OPTIONS.keys() <= variables_of("teardown")


@pytest.mark.parametrize(
    ("role", "like", "own"),
    [("provision_hosts", "provision", {"host_address", "wait_for_ssh"}), ("teardown_hosts", "teardown", set())],
)
def test_a_role_for_hosts_documents_what_it_reads_and_the_list_form_offers(role, like, own):
    assert variables_of(role) | {"defaults"} == {"deployment", "defaults", *own, *SHARED[role], *FALLBACKS[role]}
    assert variables_of(like) - variables_of(role) <= {"instances", "limit", "add_hosts"}
