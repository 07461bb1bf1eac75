"""A provision that looks while the instance's last server is in the final moments of its deletion."""

import threading

import pytest

from tests.integration.faults.scenarios import SMALL
from tests.support import faults, quirks

LISTINGS = {"/servers", "/servers/detail", "/ports", "/volumes/detail"}


def lists_the_borrowed_port(request):
    return request.path == "/ports" and "name" in request.query


def lists_volumes(request):
    return request.path == "/volumes/detail"


@pytest.mark.parametrize("is_early", [lists_the_borrowed_port, lists_volumes])
def test_a_server_that_goes_between_two_listings_holds_nothing(cloud, proxy, run, is_early):
    cloud.create_port(name="lent")
    cloud.create_volume("lent")
    arguments = SMALL | {"ports": [{"existing": "lent"}], "boot_volume": 1, "volumes": [{"existing": "lent"}]}
    old = run(arguments).ok()["instance"]["id"]
    gone = threading.Event()

    def remove_the_server(_request):
        cloud.remove("server", old)
        gone.set()

    proxy.on(is_early, faults.after(remove_the_server))
    proxy.on(lambda r: r.path in LISTINGS and not is_early(r), faults.before(lambda _: gone.wait(120)), times=None)
    new = run(arguments).ok()["instance"]["id"]

    assert [server["id"] for server in cloud.servers()] == [new] != [old]
    assert [port["device_id"] for port in cloud.ports()] == [new]
    assert [attachment["server_id"] for volume in cloud.volumes() for attachment in volume["attachments"]] == [new] * 2


@pytest.mark.parametrize("options", [{}, {"boot_volume": 1}], ids=["image", "volume"])
def test_a_server_that_is_listed_as_deleted_is_waited_for_and_replaced(cloud, proxy, run, options):
    """Nova saves that status, with no task and no disk, a moment before it stops listing the server."""
    old = run(SMALL | options).ok()["instance"]["id"]

    def show_as_deleted(reply):
        reply["servers"][0] |= {"status": "DELETED", "os-extended-volumes:volumes_attached": []}

    proxy.always(quirks.skew_date(120))
    proxy.on("GET /servers/detail", faults.before(lambda _: cloud.remove("server", old)), nth=2)
    proxy.on("GET /servers/detail", faults.rewrite(show_as_deleted))
    result = run(SMALL | options).ok()
    new = result["instance"]["id"]

    assert result["instance"]["drift"] == [] and "boot_volume" not in str(result.get("warnings"))
    assert [server["id"] for server in cloud.servers()] == [new] != [old]
    assert [port["device_id"] for port in cloud.ports()] == [new]
