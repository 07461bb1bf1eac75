"""Each plugin's documentation names the options that its parser reads, at every depth."""

import re
from collections import defaultdict

import pytest

from tests.docs.parsers import (
    FALLBACKS,
    INSTANCE_OPTIONS,
    SHARED,
    Options,
    inventory_parser,
    module_parser,
    read_guards,
)
from tests.docs.sources import PREFIX, ROOT, documented, fragment

# Sections that are documented in prose, as "the options of X, except ...": the model, what goes, and what comes.
LIKE = {
    "managed_ports": ("ports", {"existing", "primary", "device_tag", "trunk"}, {"protect"}),
    "ports.trunk.subports": (
        "ports",
        {"existing", "primary", "device_tag", "floating_ip", "trunk"},
        {"segmentation_id", "segmentation_type"},
    ),
    "boot_volume": ("volumes", {"name"}, set()),
    "managed_security_groups.rules": ("security_group_rules", set(), set()),
}
# Free-form, or checked at the top level.
NO_SECTION = {"defaults"}


def sections(options, top=None, path=""):
    """Each section's documented options, by its dotted path."""
    top = top or options
    yield path, options
    for key, option in options.items():
        inner = f"{path}.{key}".lstrip(".")
        nested = option.get("suboptions")
        if inner in LIKE and not nested:
            model, without, beside = LIKE[inner]
            unnamed = {name for name in without | beside if f"C({name})" not in str(option["description"])}
            assert not unnamed, f"the description of {inner} does not mention {unnamed}"
            nested = {name: known for name, known in top[model]["suboptions"].items() if name not in without}
            nested |= {name: {} for name in beside}
        if nested:
            yield from sections(nested, top, inner)


def probe(documented_sections, path=""):
    """Options that lead the parser into every section. The stray key keeps a section from being empty."""
    values = {"stray": 1} if path else {}
    for key, option in documented_sections[path].items():
        if (inner := f"{path}.{key}".lstrip(".")) in documented_sections:
            section = probe(documented_sections, inner)
            values[key] = [section] if option["type"] == "list" else section
    return values


@pytest.fixture
def asked(monkeypatch):
    """The keys that the parser asks for, by section, and the sections that it expects."""
    keys = defaultdict(set)

    def path_of(options):
        return re.sub(r"^instances? \S+: |\[\d+\]|\.$", "", options.where)

    def spy(name, record):
        original = getattr(Options, name)

        def method(options, key, *arguments, **named):
            record(path_of(options), key)
            return original(options, key, *arguments, **named)

        monkeypatch.setattr(Options, name, method)

    spy("given", lambda path, key: keys[path].add(key))
    for name in ("section", "sections"):
        spy(name, lambda path, key: key in NO_SECTION or keys[f"{path}.{key}".lstrip(".")])
    return keys


@pytest.mark.parametrize("name", documented("module"))
def test_a_module_documents_what_it_accepts(name, asked):
    parser, options = module_parser(name), documented("module")[name].options
    expected = dict(sections(options))
    parser.problems({**probe(expected), "name": "a"} if "name" in options else probe(expected))

    # Every module tolerates these, so that one module_defaults entry serves the action group.
    task_options = fragment(PREFIX + "connection.task")["options"].keys()
    assert parser.names == options.keys() | task_options
    assert asked[""] | task_options == parser.names
    assert {path: keys for path, keys in asked.items() if path} == {
        path: set(section) for path, section in expected.items() if path
    }


def test_the_inventory_plugin_documents_what_it_accepts(asked):
    inventory_parser().problems({})
    assert asked[""] | {"plugin"} == documented("inventory")["instances"].options.keys()


def test_documented_defaults_and_choices_are_the_parsers():
    parser = module_parser("instance_with_ports")
    plain = {"name": "a", "image": "i", "flavor": "f", "ports": "n"}
    for key, option in documented("module")["instance_with_ports"].options.items():
        if "default" in option:
            assert parser.read(Options(plain | {key: option["default"]}))[1] == parser.read(Options(plain))[1], key
        if choices := option.get("choices"):
            [problem] = parser.problems(plain | {key: "?"})
            assert set(re.search(r"(?:one of|choose from) (.*?)(?:, not|$)", problem)[1].split(", ")) == set(choices)


# The variables that a role acts on itself, and the module's options that it sets or has no use for.
ROLES = {
    "provision": (
        "instance_with_ports",
        {"add_hosts", "host_address", "plan_file"},
        {"state", "expired", "declared_instances", "batch"},
    ),
    "cleanup": ("orphan_port_cleanup", {"report", "json", "metrics"}, {"quotas", "wait"}),
}


def variables_of(role):
    return {name.removeprefix("portkeeper_").removeprefix("cleanup_") for name in documented("role")[role].options}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_offers_each_option_of_its_module(role):
    module, own, fixed = ROLES[role]
    in_defaults = set(INSTANCE_OPTIONS) - {"protect", "ignore_changes", "adopt"}
    assert variables_of(role) - own == module_parser(module).names - fixed - in_defaults - {"progress_file"}


def test_teardown_offers_each_guard(asked):
    read_guards(Options({}))
    assert asked[""] and asked[""] <= variables_of("teardown")


@pytest.mark.parametrize(
    ("role", "like", "own"),
    [("provision_hosts", "provision", {"host_address", "wait_for_ssh"}), ("teardown_hosts", "teardown", set())],
)
def test_a_role_for_hosts_documents_what_it_reads_and_the_list_form_offers(role, like, own):
    assert variables_of(role) | {"defaults"} == {"deployment", "defaults", *own, *SHARED[role], *FALLBACKS[role]}
    assert variables_of(like) - variables_of(role) <= {"instances", "limit", "add_hosts"}


@pytest.mark.parametrize("role", [role for role in documented("role") if role not in SHARED])
def test_a_role_reads_each_variable_that_it_documents(role):
    files = [
        path
        for name in (role, "common")
        for part in ("tasks", "vars")
        for path in (ROOT / "roles" / name / part).glob("*")
    ]
    text = "".join(path.read_text() for path in files)
    read = set(re.findall(r"(?:\bportkeeper_|__portkeeper_checked\.(?:guards\.get\(')?)(\w+)", text))
    assert {name.removeprefix("portkeeper_") for name in documented("role")[role].options} <= read
