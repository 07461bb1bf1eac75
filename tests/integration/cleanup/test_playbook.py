import json

import pytest

from tests.integration.cleanup.helpers import group, ids, mark, remaining
from tests.support import faults

OPTIONAL = "select exclude min_age max_deletions wait_for_age report"
WITH_STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "true"}


def stats(result):
    return json.loads(result.stdout.partition("RUN:")[2])


def test_review_then_apply(cloud, run_playbook, tmp_path):
    odd_name = "ci-{{ 6 * 7 }}<b>"
    reviewed = [cloud.create_port(name=name) for name in ("ci-1", odd_name)]
    spared = cloud.create_port(name="ci-keep")
    report = tmp_path / "reports/today.html"
    survey = {
        "portkeeper_cloud": "",
        "portkeeper_deployment": "shop",
        "portkeeper_cleanup_deployment": "",
        "portkeeper_cleanup_select": "- name: ci-*\r\n  network: app\r\n",
        "portkeeper_cleanup_exclude": '[{"name": "*-keep"}]',
        "portkeeper_cleanup_min_age": "0",
        "portkeeper_cleanup_report": " reports/today.html",
    }

    review = run_playbook("cleanup", survey, "--check", "--diff", env=WITH_STATS, cwd=tmp_path).ok()
    assert not review.writes
    assert "Would delete: 2 port" in review.stdout and "Kept: 1 excluded" in review.stdout
    assert "ci-42" not in review.output and "ci-{{ 6 * 7 }}&lt;b&gt;" in report.read_text()
    assert {item["name"] for item in stats(review)["portkeeper_result_deleted"]} == {"ci-1", odd_name}

    refused = run_playbook("cleanup", survey | {"portkeeper_cleanup_max_deletions": "1"}, cwd=tmp_path)
    assert refused.failed and not refused.writes
    assert "Nothing was deleted" in refused.stdout and "max_deletions: the plan holds 2" in report.read_text()

    late = cloud.create_port(name="ci-late")
    approved = stats(review)["portkeeper_result_deleted_ids"]
    assert set(approved) == ids(*reviewed)
    answers = {"portkeeper_cleanup_approved": approved, "portkeeper_cleanup_report": "", "portkeeper_auth": cloud.auth}
    applied = run_playbook("cleanup", survey | answers, "-vvv").ok()
    assert cloud.auth["password"] not in applied.output
    assert "Deleted: 2 port" in applied.stdout and "1 not approved" in applied.stdout
    assert remaining(cloud) == ids(spared, late)


def test_an_empty_answer_never_widens_a_deletion(cloud, run_playbook, proxy):
    ours, others = (cloud.create_port(description=mark(owner)) for owner in ("shop/web-1", "blog/web-1"))
    open_questions = {f"portkeeper_cleanup_{name}": "" for name in OPTIONAL.split()}
    survey = open_questions | {"portkeeper_cleanup_min_age": 0}

    for name in ("portkeeper_cleanup_deployment", "portkeeper_deployment"):
        result = run_playbook("cleanup", survey | {name: None})
        assert result.failed and "deployment: must not be empty" in result.output
    for name, blank in (("approved", None), ("instances", " "), ("resources", "")):
        run_playbook("cleanup", survey | {"portkeeper_deployment": "shop", f"portkeeper_cleanup_{name}": blank}).ok()
    assert "1 too young" in run_playbook("cleanup", open_questions | {"portkeeper_deployment": "shop"}).ok().stdout
    assert not proxy.writes and remaining(cloud) == ids(ours, others)

    run_playbook("cleanup", survey | {"portkeeper_deployment": "shop", "portkeeper_cleanup_deployment": ""}).ok()
    assert remaining(cloud) == ids(others)


def test_names_reach_a_roles_last_cleanup_as_data(cloud, run_playbook, proxy):
    names = ["db: main", "- x", "{a}"]
    other = cloud.create_port(description=mark("shop/x"))
    ports = [cloud.create_port(description=mark(f"shop/{name}")) for name in names]
    refusals = [proxy.on(f"DELETE /ports/{port['id']}", faults.refuse(403)) for port in ports]

    result = run_playbook("teardown", {"portkeeper_deployment": "shop", "portkeeper_instances": names})

    assert result.failed and all(rule.hits for rule in refusals)
    assert remaining(cloud) == ids(other)


@pytest.mark.thorough
def test_the_plays_own_defaults_choose_the_cloud(cloud, other_cloud, run_playbook, proxy, tmp_path):
    here, there = (project.create_port(description=mark("shop/web-1")) for project in (cloud, other_cloud))
    group(other_cloud, "shop-web", mark("shop"))
    rule = proxy.on("GET /rbac-policies", faults.refuse(403))
    playbook, report = tmp_path / "play.yml", tmp_path / "report.html"
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "module_defaults": {"group/portkeeper.openstack.all": {"auth": other_cloud.auth}},
        "roles": ["portkeeper.openstack.cleanup"],
    }
    playbook.write_text(json.dumps([play]))

    run_playbook(playbook, {"portkeeper_cleanup_min_age": 0, "portkeeper_cleanup_report": str(report)}).ok()
    assert cloud.get("port", here["id"]) and not other_cloud.get("port", there["id"])
    assert rule.hits and "listing what is shared failed" in report.read_text()


def test_a_survey_never_writes_and_leaves_three_reports(cloud, run_playbook, tmp_path):
    port = cloud.create_port(name='a "b" {{ 6 * 7 }}', description=mark("shop/web-1"))
    variables = {
        "ansible_check_mode": False,
        "portkeeper_deployment": "blog",
        "portkeeper_cleanup_all_projects": "false",
        "portkeeper_cleanup_select": "",
        "portkeeper_cleanup_min_age": 0,
        "portkeeper_cleanup_approved": [port["id"]],
        "portkeeper_cleanup_json": "out/survey.json",
        "portkeeper_cleanup_metrics": "out/survey.prom",
    }

    result = run_playbook("survey", variables, cwd=tmp_path).ok()

    assert not result.writes and f"Project {cloud.project}, cloud lab, region RegionOne" in result.stdout
    data = json.loads((tmp_path / "out/survey.json").read_text())
    assert data["planned"] and [item["name"] for item in data["deleted"]] == [port["name"]]
    assert 'kind="port",reason="no_server",verdict="would_delete"} 1\n' in (tmp_path / "out/survey.prom").read_text()
    assert port["id"] in (tmp_path / "portkeeper-survey.html").read_text()

    unusable = run_playbook("cleanup", variables | {"portkeeper_cleanup_metrics": "out"}, cwd=tmp_path)
    assert unusable.failed and not unusable.writes and "out is not a regular file" in unusable.output
