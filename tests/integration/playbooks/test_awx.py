"""The playbooks as AWX runs them, with the examples of docs/awx.md."""

import json
import re
import shutil
import tempfile
import time
import uuid
from pathlib import Path

import pytest
import yaml

from tests.integration.cleanup.conftest import tenants  # noqa: F401
from tests.integration.playbooks.helpers import SMALL, examples, leftover, names
from tests.packaging.builds import copy_of_the_work_tree
from tests.support import faults, quirks
from tests.support.runs import ROOT

EXAMPLES = {name: yaml.safe_load(text) for name, text in examples("awx.md").items()}
TO_A_REMOTE_NODE = """
set -o pipefail
ansible-runner transmit control --playbook "$1" |
    ansible-runner worker --private-data-dir remote |
    ansible-runner process control --ident job
"""


def survey(name, **answers):
    """All that a launch sends: the answers, the defaults, and empty text for each question left open."""
    questions = json.loads((ROOT / f"awx/{name}-survey.json").read_text())["spec"]
    sent = {question["variable"]: question.get("default", "") for question in questions}
    assert answers.keys() <= sent.keys()
    return sent | answers


@pytest.fixture
def launch(cloud, run_playbook, tmp_path):
    """Runs a job, and returns its log and its artifacts."""
    project = copy_of_the_work_tree(tmp_path / "project")

    def run(playbook, variables, *, check=False, fails=False, user=cloud):
        auth = {key: user.auth[key] for key in ("auth_url", "username", "password", "project_name")}
        credential = {"clouds": {"devstack": {"auth": auth | {"domain_name": "Default"}, "verify": True}}}
        job = Path(tempfile.mkdtemp(dir=tmp_path))
        shutil.copytree(project, job / "control/project", symlinks=True)
        files = {
            "credential": yaml.safe_dump(credential),
            "envvars": yaml.safe_dump({"OS_CLIENT_CONFIG_FILE": str(job / "remote/env/credential")}),
            "extravars": yaml.safe_dump({"awx_job_id": 1, **variables}),
            "cmdline": "--check" if check else "",
        }
        (job / "control/env").mkdir()
        for name, text in files.items():
            (job / "control/env" / name).write_text(text)
        unset = dict.fromkeys(("OS_CLOUD", "OS_CLIENT_CONFIG_FILE", "ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_PIPELINING"))
        command = ("bash", "-c", TO_A_REMOTE_NODE, "job", f"playbooks/{playbook}.yml")
        result = run_playbook.command(*command, cwd=job, env=unset)

        events = [json.loads(path.read_text()) for path in job.glob("control/artifacts/**/job_events/*.json")]
        log = "\n".join(event.get("stdout", "") for event in events)
        (end,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        assert bool(end["failures"]) == fails and not ((check or fails) and result.writes), log
        assert auth["password"] not in json.dumps(events)
        return log, end["artifact_data"]

    return run


@pytest.mark.thorough
def test_provision_and_teardown_from_surveys_then_the_schedules(cloud, proxy, launch, run_module):
    assert EXAMPLES.keys() == {"provision.yml", "answers", "expired", "workflow", "apply", "apply the plan"}
    cloud.create_image("debian-12")
    before = cloud.snapshot()
    proxy.on("POST /servers", faults.before(lambda _request: time.sleep(6)))

    log, made = launch("provision", survey("provision", **EXAMPLES["answers"]))
    assert names(cloud.servers()) == ["db", "web-1", "web-2"]
    assert made["portkeeper_result_addresses"]["web-1"] == cloud.find("port", "web-1-app")["fixed_ips"][0]["ip_address"]
    assert re.search(r"instances: \d done, 0 failed, \d waiting", log)

    launch("teardown", made | survey("teardown", portkeeper_deployment=" shop ", portkeeper_all="true"))
    assert cloud.snapshot() == before

    run_module("instance_with_ports", {"deployment": "ci", "name": "job-7", "expires_in": "4h", **SMALL}).ok()
    leftover(cloud, "shop/killed")
    proxy.always(quirks.skew_date(5 * 3600))
    launch("teardown", EXAMPLES["expired"])
    launch("cleanup", {})
    assert cloud.snapshot() == before


@pytest.mark.thorough
def test_a_reviewed_plan_passes_through_an_approval(cloud, proxy, launch):
    cloud.create_port(name="runner-1")
    proxy.always(quirks.skew_date(2 * 86400))
    workflow = survey("cleanup", **EXAMPLES["workflow"])

    _, plan = launch("cleanup", workflow, check=True)
    cloud.create_port(name="runner-late")
    launch("cleanup", EXAMPLES["apply"] | workflow)
    assert names(cloud.ports()) == ["runner-1", "runner-late"]

    launch("cleanup", EXAMPLES["apply"] | plan | workflow)
    assert names(cloud.ports()) == ["runner-late"]


@pytest.mark.thorough
def test_the_nightly_workflow_deletes_what_its_survey_listed(cloud, tenants, proxy, launch):  # noqa: F811
    assets = json.loads((ROOT / "awx/nightly-workflow.json").read_text())
    (workflow,), (surveying, deleting) = assets["workflow_job_templates"], assets["job_templates"]
    live, gone = tenants.new("live"), tenants.new("gone")
    leaked, spared = (tenants.stale_port(live, str(uuid.uuid4())) for _ in range(2))
    cloud.admin.request("PUT", "neutron", f"/ports/{spared['id']}/tags/keep")
    abandoned = tenants.remaining(gone)
    tenants.delete(gone)
    proxy.always(quirks.skew_date(2 * 86400))
    # Other tests' projects are in the same cloud.
    ours = {"portkeeper_cleanup_all_projects": "", "portkeeper_cleanup_projects": f"{live.project}, {gone.project_id}"}

    def job(template, artifacts):
        """In AWX's order of precedence."""
        variables = (yaml.safe_load(template["extra_vars"]) or {}) | artifacts | yaml.safe_load(workflow["extra_vars"])
        playbook, check = Path(template["playbook"]).stem, template["job_type"] == "check"
        return launch(playbook, variables | ours, check=check, user=cloud.admin)

    log, surveyed = job(surveying, {})
    assert live.project in log and leaked["id"] in log
    tenants.stale_port(live, str(uuid.uuid4()), name="late")
    before = tenants.remaining(live, gone)
    job(deleting, {})
    assert not proxy.writes

    job(deleting, surveyed)
    assert tenants.remaining(live, gone) == before - abandoned - {leaked["id"]}


@pytest.mark.thorough
def test_provision_and_teardown_pass_through_an_approval(cloud, shop, launch):
    apply = EXAMPLES["apply the plan"]
    answers = {"portkeeper_deployment": "shop", "portkeeper_instances": "web-1"}
    workflow = survey("provision", **answers, portkeeper_defaults=json.dumps(SMALL))
    assert "approved_plan: it is empty" in launch("provision", apply | workflow, fails=True)[0]
    log, planned = launch("provision", workflow, check=True)
    assert "Plan: 2 to add" in log
    launch("provision", apply | planned | workflow)
    assert names(cloud.servers()) == ["web-1"]

    workflow = survey("teardown", portkeeper_deployment="shop", portkeeper_all="true")
    _, planned = launch("teardown", workflow, check=True)
    shop.present(name="late").ok()
    assert "[late] destroy server" in launch("teardown", apply | planned | workflow, fails=True)[0]
    shop.absent(name="late").ok()
    launch("teardown", apply | planned | workflow)
    assert cloud.ports() == []
