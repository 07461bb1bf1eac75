"""Each promise is broken on purpose, behind the collection's back, and the referee has to notice."""

import pytest

from tests.simulation.referee.approval import unapproved
from tests.simulation.referee.marks import picture
from tests.simulation.referee.referee import Broken, Referee
from tests.simulation.suites.scenarios import ADDRESSED, DATA, EVERYTHING, ONE, opening
from tests.support import faults
from tests.support.messages import Reply


@pytest.fixture
def referee(simulation):
    return Referee(simulation)


def verdict(referee, run, *arguments):
    with pytest.raises(Broken):
        run(*arguments)
    return "\n".join(referee.violations)


def swallow(_request, _forward):
    return Reply.of(204, b"")


def test_1_a_port_without_a_mark(referee, proxy):
    def unmark(request):
        request.content = request.content.replace(b"portkeeper/1 shop/web-1", b"")

    proxy.on("POST /ports", faults.before(unmark))
    assert "promise 1: made a port with the mark ''" in verdict(referee, referee.run, ONE)


def test_2_a_deletion_of_someone_elses_port(referee, cloud, proxy):
    theirs = cloud.create_port()
    referee.succeed(ONE)

    def misdirect(request):
        request.path = f"/ports/{theirs['id']}"
        del request.headers["If-Match"]

    proxy.on("DELETE /ports/*", faults.before(misdirect))
    assert f"({theirs['id']}), which does not have the run's mark" in verdict(referee, referee.run, EVERYTHING)


def test_3_a_rollback_that_leaves_a_port(referee, proxy):
    proxy.on("DELETE /ports/*", swallow)
    assert "promise 3: the failed run left port" in verdict(referee, referee.run, ONE | {"flavor": "spawn-fails"})


def test_4_a_teardown_that_succeeds_with_a_port_left(referee, proxy):
    referee.succeed(ONE)
    swallowed = proxy.on("DELETE /ports/*", swallow)
    proxy.on(lambda r: swallowed.hits and r.matches("GET /ports"), faults.rewrite(lambda _: {"ports": []}), times=None)
    assert "promise 4: the removal succeeded, and port web-1-app" in verdict(referee, referee.run, EVERYTHING)


def test_5_a_primary_address_that_moves(referee, cloud):
    referee.succeed(ONE)
    cloud.update("port", cloud.id("port", "web-1-app"), fixed_ips=[{"ip_address": "10.10.0.2"}])
    assert "promise 5: the primary address of web-1 has moved" in verdict(referee, referee.run, ONE)


def test_6_and_7_a_deletion_that_check_mode_did_not_show(referee, proxy):
    referee.succeed(ONE | {"ports": ADDRESSED})
    proxy.on("GET /floatingips", faults.rewrite(lambda _: {"floatingips": []}))
    said = verdict(referee, referee.predict_and_run, ONE | {"floating_ip": False})
    assert "promise 6: check mode did not foresee [('delete', 'floating_ip'" in said
    assert "went without a planned reason" in said


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"volumes": DATA}, "made volume"),
        ({"ports": ["app"], "floating_ip": False}, "deleted floating_ip"),
        ({"tags": ["new"]}, "/tags on resource web-1"),
        ({"security_group_rules": opening(22, 23)}, "POST /security-group-rules"),
        ({"security_group_rules": []}, "deleted security_group_rule"),
    ],
)
def test_8_work_beyond_a_plan(referee, more, words):
    declared = ONE | {"ports": ADDRESSED, "security_group_rules": opening(22)}
    referee.succeed(declared)
    approved, before = referee.predict(declared)["actions"], picture(referee.store)
    assert words in "\n".join(unapproved(referee.store, before, referee.succeed(declared | more), approved))
