"""Which instances a teardown takes, and what each loses and leaves."""

import pytest

from tests.unit.module_utils.builders import NOW, floating_ip
from tests.unit.module_utils.instance.world import OWNER, dismiss, port, server, volume

KEEPING = {"volumes": [{"name": "data", "size": 1, "keep": True}]}
HOLDER = server(volume_ids=("web-1-data",))
OUTCOMES = {
    "all that is marked": ({}, [HOLDER, port(), volume()], "web-1 web-1-app web-1-data", ""),
    "a stored keep": ({}, [HOLDER, port(), volume(keep="true")], "web-1 web-1-app", "web-1-data"),
    "a declared keep": (KEEPING, [HOLDER, port(), volume()], "web-1 web-1-app", "web-1-data"),
    "what is borrowed": (
        {},
        [HOLDER, port(owner=None), volume(owner=None), floating_ip("192.0.2.7", "web-1-app")],
        "web-1",
        "192.0.2.7 web-1-app web-1-data",
    ),
    "another instance's": (
        {},
        [server(), port(), port("other", owner="shop/web-2", server=None)],
        "web-1 web-1-app",
        "",
    ),
    "no server": ({}, [port(server=None), floating_ip("192.0.2.7", owner=OWNER)], "192.0.2.7 web-1-app", ""),
}


@pytest.mark.parametrize(("options", "resources", "deletions", "kept"), OUTCOMES.values(), ids=OUTCOMES)
def test_what_goes_and_what_stays(options, resources, deletions, kept):
    [departure], _ = dismiss(options, resources)
    assert sorted(item.resource.id for item in departure.deletions) == deletions.split()
    assert sorted(resource.id for resource in departure.kept) == kept.split() and not departure.errors


@pytest.mark.parametrize(
    ("expires", "protected", "goes"), [(NOW, False, 1), (NOW + 1, False, 0), (0, False, 0), (NOW, True, 0)]
)
def test_expiry_takes_what_has_ended_and_is_not_protected(expires, protected, goes):
    departures, warnings = dismiss(
        {"expired": True}, [server(manifest={"expires": expires}, protected=protected), port()]
    )
    assert (len(departures), len(warnings)) == (goes, protected)


def test_nothing_is_touched_while_a_cell_is_down_or_a_mark_is_doubted():
    assert "a cell of Nova is down" in dismiss({}, [port(server=None)], cell_down=True)[0][0].errors[0]
    copy = port("theirs", server=None)
    assert "has our mark" in dismiss({}, [server(manifest={"own": {"web-1-app": ""}}), port(), copy])[0][0].errors[0]


@pytest.mark.parametrize(("options", "hint"), [({"name": "wbe-1"}, "web-1"), ({"deployment": "shpo"}, "shop")])
def test_finding_nothing_names_what_there_is(options, hint):
    assert f"did you mean {hint}?" in " ".join(dismiss(options, [server(), port()])[1])
