"""Replies that look like "it is gone" and are not."""

import uuid

import pytest

from tests.integration.cleanup import helpers as plant
from tests.integration.faults.scenarios import ABSENT, CLEANUP, SMALL, SWEEP_ALL
from tests.integration.faults.trial import OLDER
from tests.support import faults, quirks

OWN = plant.mark("shop/web-1")


def cell_down(request, forward):
    """As Nova does from 2.69 on: a plain listing has stubs, and a filtered one leaves the cell's servers out."""

    def stub(server):
        fields = ("id", "links") if request.path == "/servers" else ("id", "links", "tenant_id", "created")
        return {"status": "UNKNOWN", **{field: server[field] for field in fields}}

    def change(reply):
        if "server" in reply:
            return {"server": stub(reply["server"])}
        return {"servers": [] if request.query else [stub(server) for server in reply["servers"]]}

    return forward(request).edit(change)


def test_nothing_is_deleted_or_built_again_while_the_server_s_cell_is_down(cloud, proxy, run):
    run(SMALL).ok()
    cloud.create_port(description=plant.mark("shop/web-2"))  # of a server that may be in BUILD in that cell
    proxy.always(OLDER)
    proxy.on("GET /servers*", cell_down, times=None)
    for arguments in (SMALL, SMALL | {"name": "web-2"}, ABSENT, ABSENT | {"name": "web-2"}):
        result = run(arguments)
        assert result.failed and not result.writes, arguments
    result = run(SWEEP_ALL, CLEANUP)
    assert not result.writes and len(result["kept"]) == 2


def test_a_cell_that_hides_one_instance_of_several_is_noticed(cloud, proxy, run):
    run(SMALL).ok()
    cloud.create_port(description=plant.mark("shop/web-2"))
    stub = {"id": str(uuid.uuid4()), "status": "UNKNOWN", "links": []}
    proxy.always(OLDER)
    unfiltered = faults.rewrite(lambda reply: reply["servers"].insert(0, stub))
    proxy.on(lambda request: request.matches("GET /servers") and not request.query, unfiltered, times=None)

    result = run({key: value for key, value in SMALL.items() if key != "name"} | {"instances": "web-[1:2]"})

    assert "instance web-2: " in result.msg and "cell" in result.msg and not result.writes


@pytest.mark.parametrize("fault", [faults.html_page(404), faults.refuse(403)], ids=["html-404", "403"])
def test_only_nova_s_own_404_frees_a_port(cloud, proxy, run, fault):
    port = plant.stale_port(cloud, description=OWN)
    rule = proxy.on(f"GET /servers/{port['device_id']}", fault, times=None)
    teardown, cleanup = run(ABSENT), run(SWEEP_ALL, CLEANUP)
    assert rule.hits and teardown.failed and not teardown.writes and not cleanup.writes
    proxy.clear()
    run(ABSENT).ok()
    assert not cloud.ports()


def test_a_proxy_s_404_on_a_delete_is_not_reported_as_a_deletion(cloud, proxy, run):
    port = cloud.create_port(description=OWN)
    proxy.on("DELETE /ports/*", faults.html_page(404))
    result = run(SWEEP_ALL, CLEANUP)
    assert result.failed and not result["deleted"] and plant.ids(*result["errors"]) == {port["id"]}


def test_a_listing_with_a_page_that_fails_is_no_listing(cloud, proxy, run):
    for _ in range(3):
        cloud.create_port(description=OWN)
    proxy.always(quirks.small_pages(2))

    def is_later_page(request):
        return request.matches("GET /ports") and "marker" in request.query

    proxy.on(is_later_page, faults.refuse(403), times=None)
    for result in (run(ABSENT), run(SWEEP_ALL, CLEANUP)):
        assert result.failed and not result.writes


def test_a_listing_starts_over_when_its_marker_is_deleted(cloud, proxy, run):
    for _ in range(3):
        cloud.create_port(description=OWN)
    proxy.always(quirks.small_pages(2))
    rule = proxy.on(
        lambda request: request.matches("GET /ports") and "marker" in request.query,
        faults.before(lambda request: cloud.delete("port", request.query["marker"][0])),
    )
    run(ABSENT).ok()
    assert rule.hits[0].status == 404 and not cloud.ports()
