"""The manual's examples are valid, its links lead somewhere, and its reference is current."""

import re
import textwrap

import pytest

from tests.docs.reference import DIRECTORY, pages
from tests.docs.sources import ROOT, everything
from tests.docs.yaml_examples import problems_in

PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md"), ROOT / "examples/README.md"]
)
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def examples():
    for item in everything():
        if item.examples:
            yield pytest.param(item.examples, id=item.name)
    for page in (page for page in PAGES if page.parent != DIRECTORY):
        text = page.read_text()
        for block in FENCE.finditer(text):
            if block[2] in {"yaml", "yml"}:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(textwrap.dedent(block[3]), id=f"{page.relative_to(ROOT)}:{line}")


def test_the_reference_is_current():
    assert {path.name: path.read_text() for path in DIRECTORY.glob("*.md")} == pages(), "run: make docs"


@pytest.mark.parametrize("example", list(examples()))
def test_an_example_is_valid(example):
    assert problems_in(example) == []


TASK = "- portkeeper.openstack.instance_with_ports: {name: a, image: b, flavor: c, %s}"


@pytest.mark.parametrize(
    ("example", "problem"),
    [
        (TASK % "ports: [app], flavour: d", "flavour: unknown option"),
        (TASK % "ports: [{network: '{{ net }}', primry: true}]", "ports[0].primry: unknown option"),
        (TASK % "ports: [app], on_failure: ignore", "on_failure: must be one of"),
        (TASK % "wait: true", "ports: is required"),
        ("- {hosts: a, tasks: [{block: [{portkeeper.openstack.deployment_info: {name: a}}]}]}", "name: unknown"),
        ("- {hosts: a, module_defaults: {group/portkeeper.openstack.all: {region: a}}}", "region: unknown"),
        ("- portkeeper.openstack.instance: {}", "instance does not exist"),
        ("- {hosts: a, roles: [{role: portkeeper.openstack.teardown, portkeeper_al: true}]}", "no role has"),
        ("portkeeper_defaults: {ports: [{subnets: a}]}", "subnets: unknown option"),
        ("{all: {hosts: {a: {portkeeper_instance_flavour: b}}}}", "did you mean flavor?"),
        ("portkeeper_host_address: public", "is not one of its choices"),
        ("portkeeper_cleanup_select: [{made_by: nobody}]", "made_by: must be one of"),
        ("{plugin: portkeeper.openstack.instances, deployment: a}", "did you mean deployments?"),
        ("{plugin: portkeeper.openstack.instances, address: fixed}", "address: must be one of"),
        ("ports: [{network: a, mac_address: b}]", "is not a MAC address"),
        ("- network: a", "put it under the key"),
    ],
)
def test_a_wrong_example_is_found_out(example, problem):
    assert problem in "\n".join(problems_in(example))


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@each_page
def test_make_targets_exist(page):
    makefiles = "\n".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("tests/make/*.mk")))
    targets = set(" ".join(re.findall(r"^([a-z][\w -]*):", makefiles, re.MULTILINE)).split())
    code = [*re.findall(r"`([^`]+)`", prose(page)), *(block[3] for block in FENCE.finditer(page.read_text()))]
    named = re.findall(r"(?:^|[$&;] )(?:\w+=\S+ )*make ([a-z][\w-]*)", "\n".join(code), re.MULTILINE)
    assert set(named) <= targets
