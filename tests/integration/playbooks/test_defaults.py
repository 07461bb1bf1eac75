"""Slips in a playbook or its variables are refused with no guard turned on."""

import pytest

from tests.integration.playbooks.helpers import role, shop, write_playbook
from tests.support.runs import ROOT

ALIASES = "a0: &a0 [x,x,x,x,x,x,x,x,x,x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(6))
PLAYBOOKS = [
    pytest.param(path.stem, marks=() if path.stem in {"provision", "provision_hosts"} else pytest.mark.thorough)
    for path in sorted(ROOT.glob("playbooks/*.yml"))
]


@pytest.mark.parametrize("playbook", PLAYBOOKS)
def test_aliases_that_expand_to_ten_million_values_are_refused(run_playbook, tmp_path, playbook):
    (file := tmp_path / "vars.yml").write_text(ALIASES + "portkeeper_deployment: shop\nportkeeper_auth: {a: *a6}")
    result = run_playbook(playbook, None, "-e", f"@{file}", "-i", "web1,")
    assert result.failed and not result.requests and "portkeeper_auth: holds more values than" in result.stdout
    assert "Validating arguments" not in result.stdout


def test_runs_of_a_role_that_would_prune_each_other_are_refused(run_playbook, tmp_path):
    def provision(deployment, name, **loop):
        task = role("provision", **shop(deployment=deployment, instances=[name], prune=True)) | loop
        return {"block": [task], "rescue": [{"ansible.builtin.debug": {"msg": "rescued"}}]}

    looped = [
        provision("one", "{{ item }}", loop=["a", "b"]),
        provision("two", "{{ each.key }}", with_dict={"c": 1, "d": 2}, loop_control={"loop_var": "each"}),
        provision("{{ item }}", "{{ item }}", loop=["e", "f"]),
    ]
    later = {"hosts": "localhost", "gather_facts": False, "tasks": [provision("e", "g")]}

    result = run_playbook(write_playbook(tmp_path, looped, later), None, "--check").ok()

    assert "delete each other's a, b." in result.stdout and "delete each other's c, d." in result.stdout
    assert "each run of the playbook would delete e, g." in result.stdout
    assert result.stdout.count("Plan: 2 to add") == 2, result.stdout


def test_a_plan_file_without_check_mode_is_no_licence_to_apply(run_playbook, tmp_path):
    result = run_playbook("provision", shop(instances="web-1", plan_file=str(tmp_path / "plan.json")))
    assert result.failed and not result.requests and "add --check" in result.stdout
