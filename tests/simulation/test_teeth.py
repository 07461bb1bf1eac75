"""The generic suites have to catch the known bugs of each earlier release in its code, and none of them in today's."""

import re

import pytest

from tests.compatibility import releases
from tests.simulation.suites import work
from tests.simulation.suites.catalog import GROUPS
from tests.support.runs import COLLECTIONS

# The group of cases that catches each, and what the referee says. The first release deleted on stale reasons.
OF_THE_FIRST = {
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
# The second lost things under default settings. These name the move that each sequence of work holds for certain.
OF_THE_SECOND = {
    "a_typo_in_moved_from_destroys_the_instance": (
        "mistype_the_source_of_a_move",
        r"moved from an instance that does not exist",
    ),
    "prune_has_no_cap": ("lose_most_of_the_list", r"prune destroyed \d+ of"),
    "blank_text_releases_an_address": ("leave_a_variable_of_an_instance_unset", r"floating_ip is only blank"),
    "blank_text_deletes_a_group": ("leave_a_variable_of_an_instance_unset", r"its rules are declared, or blank"),
    "an_address_that_is_left_out_is_released": ("drop_a_floating_ip", r"neither prune nor floating_ip: false"),
    "a_protected_instance_loses_its_address": ("drop_a_floating_ip", r"floating_ip .* is protected"),
    "a_protected_instance_loses_its_port": ("drop_a_port", r"port .* is protected"),
    "protection_goes_with_the_server": ("delete_a_server_and_drop_its_instance", r"volume .* is protected"),
    "teardown_takes_a_volume_that_is_declared_borrowed": (
        "tear_down_what_is_declared_borrowed",
        r"says that it is borrowed",
    ),
    "max_deletions_lets_a_managed_ports_address_go": ("drop_something_shared", r"max_deletions is 0"),
    "teardown_ignores_protect_before_a_move": ("tear_down_before_a_move", r"server .* is protected"),
    "teardown_ignores_keep_before_a_move": ("tear_down_before_a_move", r"it is to be kept"),
    "an_unknown_id_gets_an_empty_volume": ("name_an_id_that_does_not_exist", r"the ID of .*, declared"),
    "a_namesake_of_a_network_moves_the_address": ("make_a_namesake_of_a_network", r"its network is still declared"),
    "a_renamed_managed_port_goes_as_a_twin": (
        "make_a_namesake_of_a_managed_port",
        r"port vip.* nothing asked to remove it",
    ),
    "a_rebuild_changes_the_image_unsaid": ("publish_a_newer_image", r"came back on another image"),
    "a_renamed_volume_is_made_without_end": ("rename_a_volume_under_its_cloud_name", r"the run does not end"),
    "a_flavor_without_a_disk_fails_after_the_deletion": ("ask_for_what_cannot_boot", r"lost server .*zero disk"),
    "a_full_server_group_fails_after_the_deletion": (
        "overfill_a_server_group",
        r"lost server .*too many servers in group",
    ),
    "too_large_an_image_fails_after_the_rebuild": (
        "rebuild_on_too_small_a_volume",
        r"failed after its first write, and lost server",
    ),
    "drift_is_green": ("change_a_flavor_and_no_more", r"the run succeeded, and .* has flavor"),
    "a_replacement_forgets_what_was_set_by_hand": ("replace_what_was_labelled_by_hand", r"has lost its label"),
    "an_undeclared_instance_goes_unmentioned": ("drop_an_instance", r"does not name .* no longer declared"),
    "metadata_is_trimmed": ("add_to_an_instance", r"metadata: .*motd"),
    "a_volume_outlasts_its_lease": ("outlast_a_lease", r"volume .* has outlasted its lease"),
}
# The search ends at the first sequence that shows the bug.
MOST_SEQUENCES = 100


def first_finding(cases, collections, words):
    verdicts = ((case, case.run(collections).violations) for case in cases)
    return next(((case, text) for case, texts in verdicts for text in texts if re.search(words, text, re.DOTALL)), None)


@pytest.mark.parametrize("bug", OF_THE_FIRST)
def test_a_bug_of_the_first_release_is_caught_and_is_gone_now(collections_of, bug):
    group, words = OF_THE_FIRST[bug]
    release = collections_of(releases.FIRST)
    caught = first_finding(GROUPS[group](release), release, words)
    assert caught
    print(f"{caught[0].name}: {caught[1]}")
    assert first_finding(GROUPS[group](COLLECTIONS), COLLECTIONS, words) is None


@pytest.mark.parametrize("bug", OF_THE_SECOND)
def test_a_bug_of_the_second_release_is_caught_and_is_gone_now(collections_of, bug):
    move, words = OF_THE_SECOND[bug]
    release = collections_of(releases.SECOND)
    caught = first_finding(work.cases(move, MOST_SEQUENCES, release), release, words)
    assert caught
    print(f"{caught[0].name}: {caught[1]}")
    assert caught[0].run(COLLECTIONS).violations == []
