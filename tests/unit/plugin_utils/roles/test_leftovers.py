import pytest

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._roles.leftovers import cleanup_options

PROVISION = {"deployment": "shop"}
TEARDOWN = PROVISION | {"state": "absent"}
# A task's timeout leaves no more than this.
ENDED = {"failed": True}
FAILED = ENDED | {"instances": [], "spared": [{"id": "old"}]}


@pytest.mark.parametrize(
    ("options", "result", "min_age", "exclude"),
    [
        (PROVISION, {"instances": []}, "1m", None),
        (PROVISION, FAILED, "1m", [{"id": "old"}]),
        (PROVISION, ENDED, "1m", [{"kind": "floating_ip"}]),
        (TEARDOWN, {"instances": []}, "1m", None),
        (TEARDOWN, FAILED, 0, None),
        (TEARDOWN, ENDED, "1m", None),
        (TEARDOWN | {"expired": "yes"}, FAILED, "1m", None),
    ],
)
def test_only_a_failed_removal_takes_young_leftovers_and_a_failed_provision_spares_addresses(
    options, result, min_age, exclude
):
    cleanup = cleanup_options(options, result, ["a"])
    assert (cleanup["min_age"], cleanup.get("exclude")) == (min_age, exclude)


def test_an_approved_plan_binds_the_cleanup_even_without_a_result():
    assert cleanup_options(PROVISION | {"approved_plan": {}}, ENDED, None)["approved"] == []
    assert "approved" not in cleanup_options(PROVISION, {"may_delete": ["x"]}, None)
