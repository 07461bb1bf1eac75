"""The shipped JSON Schema takes the vars files that we show, and points at the mistakes that the parser refuses."""

import json
import textwrap

import pytest
import yaml
from jsonschema import Draft7Validator

from tests.docs.generators.vars_schema import PATH
from tests.docs.sources import ROOT
from tests.docs.test_manual import FENCE, PAGES
from tests.docs.yaml_examples import TextLoader, problems_in

SCHEMA = json.loads(PATH.read_text())


def mistakes(variables):
    """The places that an editor would underline."""
    return {error.json_path.removeprefix("$").lstrip(".") for error in Draft7Validator(SCHEMA).iter_errors(variables)}


def variables_in(value):
    """Each mapping of our variables, be it a whole file, a play's `vars` or a host."""
    if isinstance(value, dict) and any(str(key).startswith("portkeeper_") for key in value):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from variables_in(inner)


def shown():
    sources = [(path, path.read_text()) for path in sorted(ROOT.glob("examples/**/*.yml"))]
    for page in PAGES:
        sources += [
            (page, textwrap.dedent(block[3])) for block in FENCE.finditer(page.read_text()) if block[2] == "yaml"
        ]
    for path, text in sources:
        for variables in variables_in(list(yaml.load_all(text, TextLoader))):
            yield pytest.param(variables, id=str(path.relative_to(ROOT)))


def test_it_is_a_schema():
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("variables", list(shown()))
def test_it_takes_what_the_examples_and_the_manual_show(variables):
    assert mistakes(variables) == set()


@pytest.mark.parametrize(
    "text",
    [
        "{portkeeper_prune: 'yes', portkeeper_batch_size: '2', portkeeper_on_drift: '', portkeeper_wait: null}",
        "{portkeeper_prune: '{{ a }}', portkeeper_on_drift: '{{ a }}', portkeeper_instances: '{{ a }}'}",
        "{portkeeper_max_deletions: unlimited, portkeeper_adopt: all, portkeeper_limit: web-*}",
        "{portkeeper_deployment: false, portkeeper_host_address: none, portkeeper_wait_for_ssh: true}",
        "portkeeper_defaults: {floating_ip: false, description: false, boot_volume: 10, expires_in: 3600}",
        "portkeeper_instance_security_group_rules: [{protocol: -1}, {protocol: tcp, port: [22, 80-90]}]",
        "portkeeper_instance_ports: [{network: a, extra_dhcp_opts: [{opt_name: mtu, opt_value: 1400, ip_version: 6}]}]",
        "{ansible_user: debian, portkeeper_result_plan: {}}",
        "# nothing yet",
    ],
)
def test_it_takes_text_templates_and_short_forms(text):
    assert mistakes(yaml.safe_load(text)) == set()


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("portkeeper_prun: true", ""),
        ("portkeeper_instance_flavour: small", ""),
        ("portkeeper_prune: maybe", "portkeeper_prune"),
        ("portkeeper_limit: ''", "portkeeper_limit"),
        ("portkeeper_on_drift: ignore", "portkeeper_on_drift"),
        ("portkeeper_batch_size: 0", "portkeeper_batch_size"),
        ("portkeeper_max_deletions: none", "portkeeper_max_deletions"),
        ("portkeeper_instances: {web-1: {flavor: small}}", "portkeeper_instances"),
        ("portkeeper_instances: [{flavor: small}]", "portkeeper_instances[0]"),
        ("portkeeper_instances: [a, {name: b, flavour: small}]", "portkeeper_instances[1]"),
        ("portkeeper_instances: [{name: 1.10}]", "portkeeper_instances[0].name"),
        ("portkeeper_defaults: {ports: [{network: a, primry: true}]}", "portkeeper_defaults.ports[0]"),
        ("portkeeper_defaults: {floating_ip: true}", "portkeeper_defaults.floating_ip"),
        ("portkeeper_defaults: {ignore_changes: [flavour]}", "portkeeper_defaults.ignore_changes[0]"),
        ("portkeeper_instance_volumes: [{name: a, size: big}]", "portkeeper_instance_volumes[0].size"),
        ("portkeeper_instance_ports: [" + "a, " * 65 + "]", "portkeeper_instance_ports"),
        ("portkeeper_managed_networks: [{name: a, mtu: 10}]", "portkeeper_managed_networks[0].mtu"),
        ("portkeeper_managed_server_groups: [{name: a}]", "portkeeper_managed_server_groups[0]"),
        ("portkeeper_cleanup_select: [{made_by: nobody}]", "portkeeper_cleanup_select[0].made_by"),
        ("portkeeper_cleanup_select: [{name: ''}]", "portkeeper_cleanup_select[0].name"),
    ],
)
def test_it_points_at_what_the_parser_refuses(text, place):
    assert problems_in(text)
    assert mistakes(yaml.safe_load(text)) == {place}
