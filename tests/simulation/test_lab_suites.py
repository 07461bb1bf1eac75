"""The lab's own tests of the modules, with the tables that the lab only samples."""

import inspect
from importlib import import_module

import pytest

from tests.integration.faults import test_every_write as every_write
from tests.integration.faults.extent import sample
from tests.integration.mistakes import test_hand_edits as hand_edits
from tests.integration.mistakes import test_second_runs as second_runs

SUITES = {
    "changes": "edits faults ladder power replacement second_thoughts",
    "cleanup": "our_marks",
    "faults": "every_write no_proof second_look simultaneous stubborn_servers transient",
    "instances": "adoption bad_input changes field_cases fleet random_walk requests trunks_and_managed_ports volumes",
    "importing": "faults moves round_trip",
    "infrastructure": "faults lifecycle holds",
    "inventory": "deployment_info",
    "plans": "approval",
    "mistakes": "check_mode guards second_runs slips stale_reasons typing witnesses",
}
FIXTURES = {"cloud", "other_cloud", "soft_delete_cloud", "proxy", "run_module", "shop", "trial", "run"}
SAMPLED = {"test_write", "test_second_run"}
# They need Keystone, openstacksdk, AnsibleModule, a subnet pool, sharing, device tags or a server's host.
LAB_ONLY = {
    "test_a_subnet_takes_its_range_from_a_pool",
    "test_another_projects_port_is_named_with_its_project",
    "test_logins_reads_and_deletes_are_retried",
    "test_an_expired_token_is_renewed",
    "test_credentials_that_stop_working_are_not_tried_over_and_over",
    "test_wrong_credentials_and_an_unreachable_cloud_get_short_errors",
    "test_an_unusable_setup_is_named",
    "test_a_cloud_without_cinder_refuses_only_volumes",
    "test_a_slip_is_refused_with_what_was_probably_meant",
    "test_an_ambiguous_name_lists_the_ids",
    "test_ports_come_and_go_without_replacing_the_others",
    "test_a_fleet_takes_the_tasks_options_as_defaults_and_reruns_in_few_requests",
}


def can_run(name, test):
    marks = [mark.args[0] for mark in getattr(test, "pytestmark", ()) if mark.name == "parametrize"]
    given = {
        part for names in marks for part in (names.replace(" ", "").split(",") if isinstance(names, str) else names)
    }
    return name not in {*SAMPLED, *LAB_ONLY} and inspect.signature(test).parameters.keys() <= FIXTURES | given


def borrow(folder, suite):
    members = vars(import_module(f"tests.integration.{folder}.test_{suite}")).items()
    tests = {name: staticmethod(test) for name, test in members if name.startswith("test_") and can_run(name, test)}
    return type(f"Test_{folder}_{suite}", (), tests)


for folder, suites in SUITES.items():
    for suite in suites.split():
        globals()[f"Test_{folder}_{suite}"] = borrow(folder, suite)


# test_cases.py has the same faults at the same writes, so this one runs whole only with FAULTS=all.
@pytest.mark.parametrize(("scenario", "kind", "nth", "fault"), sample(every_write.CASES, 20))
def test_write(trial, proxy, scenario, kind, nth, fault):
    every_write.test_write(trial, proxy, scenario, kind, nth, fault)


@pytest.mark.parametrize(("kind", "edit"), hand_edits.CASES)
def test_hand_edit(cloud, shop, proxy, run_module, kind, edit):
    hand_edits.test_hand_edit(cloud, shop, proxy, run_module, kind, edit)


@pytest.mark.parametrize(("first", "position", "second"), second_runs.CASES)
def test_second_run(cloud, shop, proxy, run_module, first, position, second):
    second_runs.test_second_run(cloud, shop, proxy, run_module, first, position, second)
