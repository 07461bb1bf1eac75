"""Release 1.0.0 deleted on reasons that had gone stale. The generic suites have to catch each of those bugs in it."""

import re

import pytest

from tests.compatibility import releases
from tests.simulation.suites.catalog import GROUPS
from tests.support.runs import COLLECTIONS

# The group of cases that catches each, and what the referee says.
BUGS = {
    "keep_is_set_during_a_teardown": ("meddling/teardown", r"deleted volume .* which is to be kept"),
    "keep_is_set_during_a_prune": ("meddling/prune", r"deleted volume .* which is to be kept"),
    "a_kept_volume_goes_with_its_server": ("meddling/teardown_of_all", r"a volume that is to be kept goes with it"),
    "a_restored_server_is_deleted": ("meddling/after_a_soft_deletion", r"deleted server .* running and declared"),
    "a_rollback_takes_anothers_address": ("meetings/failed_boot_and_sharer", r"lacks the floating IP of vip"),
    "a_rollback_takes_anothers_rule": ("meetings/failed_boot_and_sharer", r"the rules of shop-web: \[22\]"),
    "a_rollback_takes_a_reruns_server": ("meetings/interrupted_boot_and_rerun", r"its server is not ACTIVE"),
    "a_rollback_takes_a_reruns_volume": ("meetings/interrupted_change_and_rerun", r"it lacks the volume"),
    "groups_go_with_the_last_other_instance": (
        "meetings/boot_and_teardown_of_the_last_other",
        r"failed, with only other runs in its way",
    ),
    "cleanup_releases_an_old_address": ("faults/mistyped_after_a_deletion", r"the cleanup after a failure released"),
    "a_rule_whose_reply_was_lost_stays": ("faults/change_growing", r"the failed run left its edit of rules"),
    "a_lost_port_update_is_no_change": ("faults/change_managed_port", r"says unchanged, and the cloud has changed"),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    releases.unpack(releases.FIRST, directory)
    return directory


@pytest.mark.parametrize("bug", BUGS)
def test_the_bug_is_caught_in_the_release_and_is_gone_now(release, bug):
    group, words = BUGS[bug]

    def findings(collections):
        verdicts = (case.run(collections) for case in GROUPS[group](collections))
        return (f"{v.name}: {violation}" for v in verdicts for violation in v.violations if re.search(words, violation))

    caught = next(findings(release), None)
    print(caught)
    assert caught
    assert next(findings(COLLECTIONS), None) is None
