import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.portkeeper.openstack.plugins.module_utils._base.budget import time_budget
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.errors import (
    CloudError,
    Conflict,
    NoAnswer,
    NotFound,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.parallel import together
from ansible_collections.portkeeper.openstack.plugins.module_utils._base.polling import SharedPoll
from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.login import root_cause
from tests.unit.module_utils.cloud.scripted import Scripted


@pytest.fixture(autouse=True)
def budget():
    with time_budget(600):
        yield


def neutron(kind):
    return {"NeutronError": {"type": kind, "message": "the cause"}}


def next_link(href):
    return [{"rel": "previous", "href": "?marker=wrong"}, {"rel": "next", "href": href}]


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (404, neutron("PortNotFound"), NotFound),
        (404, {"itemNotFound": {"message": "the cause"}}, NotFound),
        (404, neutron("HTTPNotFound"), CloudError),
        (404, {"message": "no route matched"}, CloudError),
        (404, "<html>Not Found</html>", CloudError),
        (409, neutron("PortInUse"), Conflict),
        (412, neutron("RevisionNumberConstraintFailed"), Conflict),
        (409, neutron("OverQuota"), CloudError),
        (413, {"overLimit": {"message": "the cause"}}, CloudError),
        (403, [], CloudError),
        (408, "", NoAnswer),
        (500, neutron("HTTPInternalServerError"), NoAnswer),
        (504, "<html>Gateway Timeout</html>", NoAnswer),
        (200, "<html>Sign in</html>", NoAnswer),
        (201, "", NoAnswer),
    ],
)
def test_a_create_is_sent_once_and_its_failure_is_classed(status, body, expected):
    service = Scripted(lambda _: (status, body))
    with pytest.raises(CloudError) as caught:
        service.request("POST", "/things", {})
    assert type(caught.value) is expected
    assert ("the cause" in str(caught.value)) == ("the cause" in str(body))
    assert len(service.urls) == 1


def test_a_create_that_was_rate_limited_is_sent_again():
    replies = iter([(429, ""), (201, {"thing": 1})])
    assert Scripted(lambda _: next(replies)).request("POST", "/things", {}) == {"thing": 1}


def test_a_poll_waits_for_no_other_request():
    """Scripted allows four at once. None of these is answered until all have been sent."""
    all_sent = threading.Barrier(6, timeout=60)
    service = Scripted(lambda _: (200, {"sent": all_sent.wait()}))

    def poll():
        return next(SharedPoll(lambda _: service.request("GET", "/things")).listings("waiting"))

    replies = together(*[lambda: service.request("GET", "/things")] * 4, poll, poll)
    assert sorted(reply["sent"] for reply in replies) == list(range(6))


def test_check_mode_cannot_write():
    service = Scripted(lambda _: (204, ""), read_only=True)
    with pytest.raises(AssertionError):
        service.delete("/things/1")
    assert not service.urls


@pytest.mark.parametrize(
    "link",
    [
        {"things_links": next_link("http://internal:9696/v2.0/things?marker=a&limit=1")},
        {"thing_links": next_link("http://internal/things?marker=a")},
        {"next": "/v2/things?marker=a"},
    ],
)
def test_a_link_gives_the_position_and_neither_the_host_nor_the_filter(link):
    pages = {None: {"things": [{"id": 1}], **link}, "a": {"things": [{"id": 2}]}}
    service = Scripted(lambda query: (200, pages[query.get("marker", [None])[0]]))
    assert service.listing("/things", "things", {"name": "x"}) == [{"id": 1}, {"id": 2}]
    assert service.urls[1].startswith("https://cloud.test/v1/things?name=x&marker=a")


@pytest.mark.parametrize(
    "page",
    [
        {"things": [{"id": 1}], "things_links": next_link("?marker=always-the-same")},
        {"things": [{"id": 1}], "things_links": next_link("?offset=1")},
        {"other": []},
    ],
)
def test_a_listing_that_cannot_be_completed_fails(page):
    with pytest.raises(CloudError):
        Scripted(lambda _: (200, page)).listing("/things", "things")


def test_a_listing_whose_marker_keeps_vanishing_gives_up():
    first = {"things": [{"id": 1}], "things_links": next_link("?marker=a")}
    service = Scripted(lambda query: (404, neutron("PortNotFound")) if query else (200, first))
    with pytest.raises(CloudError):
        service.listing("/things", "things")
    assert len(service.urls) == 6


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1, max_size=8), max_size=8), st.integers(1, 80))
def test_a_long_filter_is_split_and_asks_for_each_value_once(words, copies):
    values = [f"{word}{number:036}" for word in words for number in range(copies)]
    service = Scripted(lambda query: (200, {"things": [{"id": value} for value in query["id"]]}))
    assert [item["id"] for item in service.listing("/things", "things", {"id": values})] == list(dict.fromkeys(values))
    assert all(len(url) < 8000 for url in service.urls)
    assert bool(service.urls) == bool(values)


def test_the_root_cause_is_the_innermost_message():
    outer = RuntimeError("Unable to establish connection")
    outer.__context__ = OSError("Connection\n  refused")
    assert root_cause(outer) == "Connection refused"
