"""Faults that pass, and runs that are cut short."""

import signal

import pytest

from tests.integration.cleanup.helpers import mark
from tests.integration.faults.leaks import refuse_and_quote
from tests.integration.faults.scenarios import ABSENT, CLEANUP, ONE_PORT, SMALL, SWEEP_ALL, opening
from tests.integration.faults.trial import OLDER
from tests.integration.faults.world import is_empty
from tests.support import faults


def test_logins_reads_and_deletes_are_retried(cloud, proxy, run):
    cloud.create_port(description=mark("shop/web-1"))
    rules = [
        proxy.on("POST /auth/tokens", faults.refuse(503)),
        proxy.on("GET /ports", faults.refuse(500)),
        proxy.on("GET /security-groups", faults.html_page(502)),
        proxy.on("GET /floatingips", faults.html_page(200)),
        proxy.on("GET /servers*", faults.disconnect()),
        proxy.on("GET /trunks", faults.hang()),
        proxy.on("DELETE /ports/*", faults.refuse(409)),
        proxy.on("DELETE /ports/*", faults.refuse(503), nth=2),
    ]
    run(ABSENT | {"api_timeout": 10}).ok()
    assert all(rule.hits for rule in rules)
    assert is_empty(cloud)


def test_a_service_that_stays_down_fails_the_task_after_six_tries_that_back_off(proxy, run):
    rule = proxy.on("GET /trunks", refuse_and_quote(503), times=None)
    result = run(ONE_PORT)
    assert result.failed and "Neutron answered 503" in result.msg and not result.writes
    assert len(rule.hits) == 6
    assert rule.hits[5].started - rule.hits[4].started >= 4


def test_a_hung_request_ends_with_the_task_s_timeout(proxy, run):
    rule = proxy.on("GET /extensions", faults.hang(), times=None)
    result = run(ONE_PORT | {"timeout": 6})
    assert result.failed and "timed out after 6 s" in result.msg
    assert len(rule.hits) == 1


def test_a_create_is_sent_again_only_after_looking_for_its_result(cloud, proxy, run):
    proxy.on("POST /ports", faults.html_page(504))
    result = run(ONE_PORT).ok()
    first, second = map(result.requests.index, result.sent("POST /ports"))
    assert any(request.matches("GET /ports") for request in result.requests[first:second])
    assert len(cloud.ports()) == 1


def test_a_server_request_without_an_answer_is_never_sent_again(cloud, proxy, run):
    proxy.on("POST /servers", refuse_and_quote(503))
    result = run(SMALL)
    assert result.failed and "no server appeared" in result.msg
    assert len(result.sent("POST /servers")) == 1
    assert is_empty(cloud)


def test_a_rate_limit_holds_back_every_thread_and_loses_no_write(cloud, proxy, run):
    for _ in range(3):
        cloud.create_port(description=mark("shop/web-1"))
    # One request at a time, so that none is already on its way when the limit is announced.
    rule = proxy.on("DELETE /ports/*", faults.refuse(429, retry_after=3))
    other = proxy.on("GET /floatingips", faults.refuse(429, retry_after=3))
    result = run(SWEEP_ALL | {"concurrency": 1}, CLEANUP).ok()
    for [limited] in (rule.hits, other.hits):
        following = result.requests[result.requests.index(limited) + 1]
        assert following.started - limited.started >= 3
    assert is_empty(cloud)


def test_a_rate_limit_that_never_lifts_cannot_hold_a_rollback_past_its_time(cloud, proxy, run):
    proxy.on("POST /servers", faults.refuse(403))
    proxy.on("DELETE /ports/*", faults.refuse(429, retry_after=3600), times=None)
    result = run(SMALL | {"rollback_timeout": 8})
    [port] = cloud.ports()
    assert result.failed and "the rollback left" in result.msg and port["id"] in result.msg
    assert "timed out after 8 s" in result.msg and "429" in result.msg
    assert len(result.sent("DELETE /ports/*")) == 1


def test_an_expired_token_is_renewed(cloud, proxy, run):
    proxy.on("POST /ports", faults.refuse(401))
    result = run(ONE_PORT).ok()
    refused, accepted = result.sent("POST /ports")
    assert refused.headers["X-Auth-Token"] != accepted.headers["X-Auth-Token"]
    assert len(cloud.ports()) == 1


def test_credentials_that_stop_working_are_not_tried_over_and_over(cloud, proxy, run):
    proxy.on("GET /extensions", faults.refuse(401))
    logins = proxy.on("POST /auth/tokens", faults.refuse(401), nth=2, times=None)
    result = run(SWEEP_ALL | {"concurrency": 1}, CLEANUP)
    assert result.failed and "Keystone refused" in result.msg
    assert len(logins.hits) == 1


def test_rollback_runs_after_the_wait_timed_out(cloud, run):
    result = run(SMALL | {"metadata": {"lab:spawn_seconds": "40"}, "timeout": 30})
    assert result.failed and "timed out after 30 s while waiting for it to become ACTIVE" in result.msg
    assert is_empty(cloud)


@pytest.mark.parametrize(("number", "write"), [(signal.SIGTERM, "POST /servers"), (signal.SIGINT, "POST /ports")])
def test_a_signal_starts_a_rollback_that_a_second_one_does_not_stop(cloud, proxy, run, number, write):
    rules = [proxy.on(write, faults.interrupt(number)), proxy.on("DELETE *", faults.interrupt(number))]
    result = run(SMALL | {"security_group_rules": opening(22)})
    assert all(rule.hits for rule in rules)
    assert result.failed and "interrupted by a signal" in result.msg
    assert is_empty(cloud)


def test_a_signal_while_a_reply_is_lost_still_rolls_back(cloud, proxy, run):
    proxy.always(OLDER)
    proxy.on("POST /ports", faults.interrupt())
    proxy.on("POST /ports", faults.drop_reply())
    result = run(SMALL)
    assert result.failed and result.sent("POST /ports")[0].cloud_status == 201
    assert is_empty(cloud)
