"""Bugs of the collection that the simulation has found and that are not fixed yet.

Each of these cases is expected to fail, and fails the suite once it passes. SIM_KNOWN=fail runs them like any other.
"""

# By a glob of the test's name.
KNOWN_BUGS = {
    "test_hand_edit[[]subport-move]": "check mode does not see that a subport has joined another trunk",
    "test_write[[]change_volumes-POST-servers/ID/os-volume_attachments-1-[lk]*": (
        "a run succeeds while a volume is still being attached"
    ),
    "test_rules_that_are_ignored_later_are_still_set_after_a_killed_run": "a group's name tag is added unplanned",
}
