import json
import tarfile

import pytest
import yaml

from tests.packaging import builds
from tests.support.runs import ROOT

SHIPPED = {"awx", "changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles", "schemas"}


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return builds.tarball(tmp_path_factory.mktemp("packaging") / "build")


@pytest.fixture(scope="module")
def installed(tarball):
    return builds.install(tarball, tarball.parent / "home")


def test_the_tarball_holds_the_collection_and_nothing_of_development(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert all(member.isfile() or member.isdir() for member in members)
    assert {member.name.split("/")[0] for member in members if member.isdir()} == SHIPPED
    assert not [member.name for member in members if "__pycache__" in member.name or member.name.startswith(".")]


def test_galaxy_importer_accepts_it(tarball, tmp_path):
    # `make lint` runs ansible-lint, with a stricter profile than the importer's.
    config = tmp_path / "importer.cfg"
    config.write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    output = builds.run("python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, GALAXY_IMPORTER_CONFIG=config)
    assert "Importer processing completed successfully" in output
    assert not [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))]


def test_antsibull_docs_accepts_it(installed):
    builds.run("antsibull-docs", "lint-collection-docs", "--plugin-docs", ".", cwd=installed)


def test_ansible_builder_finds_the_sdk_in_both_definitions(installed, tmp_path):
    requirement = (ROOT / "requirements.txt").read_text().strip()
    assert requirement in builds.run("ansible-builder", "introspect", installed.parents[2], cwd=tmp_path)
    builds.run("ansible-builder", "create", "--file", ROOT / "execution-environment.yml", cwd=tmp_path)
    assert requirement in (tmp_path / "context/_build/requirements.txt").read_text()


def test_the_changelog_is_current(tmp_path):
    copy = builds.copy_of_the_work_tree(tmp_path / "ansible_collections/portkeeper/openstack")
    builds.run("antsibull-changelog", "generate", cwd=copy)
    assert (copy / "CHANGELOG.rst").read_text() == (ROOT / "CHANGELOG.rst").read_text(), "run: make docs"


def test_the_action_group_holds_every_module():
    group = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["action_groups"]["all"]
    assert sorted(group) == sorted(path.stem for path in (ROOT / "plugins/modules").glob("[!_]*.py"))


@pytest.mark.parametrize("role", ["provision", "teardown", "cleanup"])
def test_a_survey_asks_what_its_role_takes(role):
    specs = yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())
    options = specs["argument_specs"]["main"]["options"]
    survey = json.loads((ROOT / f"awx/{role}-survey.json").read_text())
    questions = {question["variable"]: question for question in survey["spec"]}

    assert survey["name"] and survey["description"] and len(questions) == len(survey["spec"])
    assert all(questions[name]["required"] for name, option in options.items() if option.get("required"))
    assert not [name for name in options if name.startswith("portkeeper_result")]
    for name, question in questions.items():
        assert options[name]["type"] in {"raw", "str"} and "choices" not in options[name]
        assert question["question_name"] and isinstance(question["required"], bool)
        kind = {"text": str, "textarea": str, "multiplechoice": str, "integer": int}[question["type"]]
        if "default" in question:
            # An empty default would replace the job template's variable in every launch.
            assert isinstance(question["default"], kind) and question["default"] != ""
        if question["type"] == "multiplechoice":
            assert question["default"] in question["choices"]
            assert f"If not given, V({question['default']})" in str(options[name]["description"])


def test_the_nightly_workflow_deletes_only_after_its_approval():
    assets = json.loads((ROOT / "awx/nightly-workflow.json").read_text())
    (workflow,) = assets["workflow_job_templates"]
    survey, approval, deletion = nodes = workflow["related"]["workflow_nodes"]

    edges = [{key: to for key, to in node.get("related", {}).items() if key.endswith("_nodes")} for node in nodes]
    assert edges == [{"success_nodes": [approval["natural_key"]]}, {"success_nodes": [deletion["natural_key"]]}, {}]
    assert 0 < approval["related"]["create_approval_template"]["timeout"] < 86400
    for node, template in zip((survey, deletion), assets["job_templates"], strict=True):
        assert node["unified_job_template"] == template["natural_key"]
        assert (ROOT / template["playbook"]).exists()
    # AWX runs Jinja only in a job template's own variables.
    assert "{{" not in workflow["extra_vars"]
