"""What blocks a deletion, on plain records. A resource's ID is its name."""

from dataclasses import replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._engine.blockers import find_blockers
from ansible_collections.portkeeper.openstack.plugins.module_utils._instance.removal.reasons import (
    Expired,
    LastUserGone,
    Leftover,
    NeverRan,
    SoftDeleted,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds import registry  # noqa: F401 - registers the kinds
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.security_group.record import NamingRule
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.deletion import (
    Blocker,
    Deletion,
    MadeByThisRun,
    Orphan,
    Requested,
    Undeclared,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import Manifest
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Resource
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.state import CloudState
from tests.unit.module_utils.builders import NOW, floating_ip, group, port, server, trunk, volume

WEB = "shop/web-1"
TEARDOWN = Requested()
OURS = server("s", owner=WEB)
PROTECTED = replace(OURS, metadata={"portkeeper:protect": "anything but false"})
WITH_DISK = replace(OURS, volume_ids=("v",))
TAKES_DISK = replace(WITH_DISK, transient_volume_ids=("v",))
DISK, KEPT_DISK = volume("v", owner=WEB, served="true"), volume("v", owner=WEB, keep="true")
NIC, BOUND_NIC = port("p", owner=WEB), port("p", owner=WEB, server="s")
ADDRESS = floating_ip("a", "p", owner=WEB)


def verdict(seen, why=TEARDOWN, *around, now=None, leaving=(), **facts):
    records = {record.id: record for record in (*around, now or seen)}
    state = CloudState([*records.values()], NOW, project_id="ours", leaving={seen.id, *leaving}, **facts)
    blocker = find_blockers([Deletion(seen, why)], state).get(seen.id)
    return blocker.reason if blocker else "goes"


@pytest.mark.parametrize(
    ("why", "still", "no_longer", "reason"),
    [
        (TEARDOWN, OURS, server("s", owner="shop/web-2"), "changed"),
        (TEARDOWN, OURS, replace(OURS, project_id="theirs"), "other_project"),
        (TEARDOWN, OURS, replace(OURS, locked=True), "locked"),
        (Undeclared(), OURS, PROTECTED, "protected"),
        (TEARDOWN, DISK, KEPT_DISK, "kept_volume"),
        (TEARDOWN, floating_ip("a", owner=WEB), ADDRESS, "in_use"),
        (Expired(), replace(OURS, manifest=Manifest(expires=NOW)), OURS, "renewed"),
        (NeverRan(), replace(OURS, status="ERROR", launched=False), replace(OURS, status="ERROR"), "changed"),
        (NeverRan(), volume("v", owner=WEB), DISK, "changed"),
        (SoftDeleted(), replace(OURS, status="SOFT_DELETED"), OURS, "changed"),
        (MadeByThisRun(pending="me"), replace(PROTECTED, manifest=Manifest(pending="me")), OURS, "taken_over"),
        (Orphan(), port("p"), port("p", description="mine"), "changed"),
    ],
)
def test_a_reason_is_proven_on_the_fresh_record(why, still, no_longer, reason):
    assert verdict(still, why) == "goes"
    assert verdict(still, why, now=no_longer) == reason


def test_a_reason_is_proven_on_what_surrounds_the_record():
    assert verdict(NIC, Leftover(), OURS) == "goes"
    assert verdict(NIC, Leftover(), server("s", owner=WEB, ports=["p"])) == "server_exists"
    shared = group("shop-web", owner="shop")
    assert verdict(shared, LastUserGone(), server("s", owner="blog/web-1")) == "goes"
    assert verdict(shared, LastUserGone(), OURS) == "deployment_in_use"


def test_a_server_stays_for_a_volume_that_would_be_lost_or_stuck():
    assert verdict(TAKES_DISK, TEARDOWN, DISK, leaving="v") == "goes"
    assert verdict(TAKES_DISK, TEARDOWN, volume("v")) == "goes"
    assert verdict(TAKES_DISK, TEARDOWN, KEPT_DISK, leaving="v") == "kept_volume"
    assert verdict(TAKES_DISK, TEARDOWN, DISK) == "goes"
    too_old = {"v": Blocker("kept_volume", "")}
    assert verdict(TAKES_DISK, TEARDOWN, DISK, uses=too_old) == "kept_volume"
    recording = replace(TAKES_DISK, manifest=Manifest(own={"v": "data"}))
    assert verdict(recording, TEARDOWN, volume("v"), uses=too_old) == "kept_volume"
    assert verdict(WITH_DISK, uses={"v": Blocker("has_snapshot", "")}) == "goes"
    assert verdict(WITH_DISK, leaving="v", uses={"v": Blocker("has_snapshot", "")}) == "has_snapshot"


def test_a_port_goes_only_once_its_server_is_proven_gone():
    assert verdict(BOUND_NIC) == "server_unproven"
    assert verdict(BOUND_NIC, TEARDOWN, OURS) == "server_exists"
    assert verdict(BOUND_NIC, gone={"s"}) == "goes"
    active = replace(BOUND_NIC, status="ACTIVE")
    assert verdict(active, gone={"s"}) == "server_unproven"
    assert verdict(active, deleted={"s"}) == "goes"
    assert verdict(NIC, TEARDOWN, trunk("t", "other", "p")) == "in_trunk"


def test_an_address_is_taken_only_off_a_port_that_we_put_it_on():
    assert verdict(ADDRESS) == verdict(ADDRESS, TEARDOWN, port("p")) == "in_use"
    assert verdict(ADDRESS, TEARDOWN, NIC) == verdict(ADDRESS, Requested(serving={"p"}), port("p")) == "goes"
    assert verdict(replace(ADDRESS, tags=("portkeeper:port:p",)), TEARDOWN, port("p")) == "goes"
    for pair, expected in (("10.0.0.5", "in_use"), ("10.0.0.0/24", "goes"), ("0.0.0.0/0", "goes")):
        assert verdict(ADDRESS, TEARDOWN, port("p", owner=WEB, ip="10.0.0.5"), port("q", pairs=[pair])) == expected


def test_a_group_that_has_lost_its_reason_holds_those_that_it_names():
    first, second = group("a", owner=WEB), group("b", owner=WEB)
    rule = NamingRule(id="r", group_id="a", named_id="b")
    deletions = [Deletion(first, TEARDOWN), Deletion(second, TEARDOWN)]
    for now, expected in ((first, []), (group("a"), ["changed", "named_by_rule"])):
        state = CloudState([now, second, rule], project_id="ours", leaving={"a", "b"})
        assert [blocker.reason for blocker in find_blockers(deletions, state).values()] == expected


def test_a_kind_that_has_not_said_what_holds_it_is_not_deleted():
    with pytest.raises(KeyError):
        verdict(Resource(id="new", project_id="ours"))
