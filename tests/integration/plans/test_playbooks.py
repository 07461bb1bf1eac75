"""What the playbooks print, and the way of a plan from its file to the run."""

import json
import re

import pytest

from tests.integration.mistakes.helpers import DATA, KEPT_DATA
from tests.integration.playbooks.helpers import leftover, names, role, write_playbook
from tests.integration.playbooks.helpers import shop as variables
from tests.support import quirks

NOISE = re.compile(r'[{}"]|\bTrue\b|security_group|floating_ip|censored|__portkeeper|\w \| |[0-9a-f]{8}-[0-9a-f]{4}')


def test_a_plan_is_read_saved_and_applied(cloud, shop, run_playbook, proxy, tmp_path):
    shop.present(instances=["web-1", {"name": "old", "volumes": [*DATA, KEPT_DATA[0] | {"name": "logs"}]}]).ok()
    file = tmp_path / "plans/shop.json"
    web = {"name": "web-1", "flavor": "medium", "security_group_rules": [{"protocol": "tcp", "port": 22}]}
    declared = variables(instances=[web], prune=True, on_drift="warn", plan_file=str(file))

    planned = run_playbook("provision", declared, "--check", "--diff").ok()
    for line in (
        f"Deployment shop, project {cloud.project}, region RegionOne",
        "+ security group    shop-web-1, rules: + ingress IPv4 tcp 22 from anywhere",
        "~ port              web-1-app: security groups: + shop-web-1, - default",
        "! drift             flavor: small, declared medium",
        "old                 DESTROYED: no longer declared (prune)",
        "- volume            old-data, 1 GiB",
        "= volume            old-logs, 1 GiB stays: it is set to keep",
        "Plan: 1 to add, 1 to change, 3 to destroy.",
    ):
        assert planned.stdout.count(line) == 1, planned.stdout
    saved = file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600

    # The cleanup that follows would take it, but for the plan.
    proxy.on("DELETE /servers/*", lambda request, forward: (leftover(cloud, "shop/late"), forward(request))[1])
    proxy.always(quirks.skew_date(3600))
    applied = run_playbook("provision", declared | {"portkeeper_approved_plan": str(file)}).ok()
    assert "Done: 1 added, 1 changed, 3 destroyed." in applied.stdout and file.read_text() == saved
    assert names(cloud.ports()) == ["shop/late", "web-1-app"] and names(cloud.volumes()) == ["old-logs"]
    assert not NOISE.findall(planned.stdout + applied.stdout)


@pytest.mark.thorough
def test_no_slip_turns_an_approval_off(cloud, shop, run_playbook, tmp_path):
    shop.present().ok()
    file = tmp_path / "plan.json"
    file.write_text(json.dumps(shop.absent(check_mode=True)["plan"]))
    assert run_playbook(
        "teardown", variables(instances="web-1", max_deletions=0, plan_file=str(file)), "--check"
    ).failed
    for slip, message in (
        ({"approved_plan": str(file)}, "it is empty"),
        ({"approved_plan": None}, "it is empty"),
        ({"approved_plan": str(tmp_path / "missing.json")}, "cannot be read"),
        ({"approved": str(file)}, "did you mean portkeeper_approved_plan?"),
    ):
        result = run_playbook("teardown", variables(instances="web-1", **slip))
        assert result.failed and not result.writes and result.stdout.count(message) == 1

    ignoring = {
        "block": [role("teardown", **variables(instances="web-1", approved_plan="missing"))],
        "ignore_errors": True,
    }
    assert not run_playbook(write_playbook(tmp_path, [ignoring])).requests
