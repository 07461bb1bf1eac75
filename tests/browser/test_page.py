"""The page, on made-up results. With SCREENSHOT=PATH this also takes the docs' picture."""

import json
import os
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports.files import write
from tests.unit.plugin_utils.reports.builders import HOSTILE, NOW, item, review


@pytest.fixture
def show(page, tmp_path):
    """Opens a report, which must load nothing else and raise no error."""
    path, requests, errors = tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda message: errors.append(message.text))

    def open_report(data, days_later=0.1):
        page.clock.set_fixed_time(NOW + timedelta(days=days_later))
        write("report", str(path), data)
        page.goto("about:blank")
        page.goto(path.as_uri())

    yield open_report
    assert {url.partition("#")[0] for url in requests} == {path.as_uri()} and not errors


def saved(page):
    with page.expect_download() as download:
        page.locator("#save").press("Enter")
    return json.loads(download.value.path().read_text())


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"the keyboard does not reach {target}")


def a_cloud():
    gone, old = "7f3c9a1e5b2d4c68a0e1f2b3c4d5e6f7", {"detail": "It belongs to a project that has been deleted."}
    on_port = {"kind": "floating_ip", "detail": "It is on a port that names a server which no longer exists."}
    deleted = [
        *(item(gone, f"203.0.113.{n}", "project_gone", "floating_ip", **old) for n in range(14)),
        *(item(gone, f"node-{n}", "project_gone", **old) for n in range(96)),
        item("shop", "203.0.113.80", description="in DNS: www", tags=["prod", "team-web"], **on_port),
        item("shop", "203.0.113.81", age=61 * 86400, **on_port),
        item("shop", "staging-md-x7k2p-0", description="Created for cluster staging", made_by="cluster_api"),
        *(item("ci", f"runner-{n}") for n in range(412)),
        *(item("course-2025", f"student-{n}") for n in range(58)),
    ]
    kept = [item("shop", "db-vip", "vip", detail="It has an address that port db-1 allows as a pair.")]
    volume = {"size": 500, "status": "available", "age": 212 * 86400, "detail": "It is attached to no server."}
    idle = [item("shop", "db-before-upgrade", "unattached", "volume", **volume)]
    options = {"all_projects": True, "select": [{"name": "{{ a }}"}], "min_age": "1d", "max_deletions": 9}
    return review(deleted, kept, idle, states={gone: "deleted", "course-2025": "disabled"}, options=options)


def test_a_project_is_opened_and_its_items_are_approved_by_keyboard(page, show):
    show(a_cloud())
    expect(page.locator("#place")).to_have_text("4 projects, cloud prod, region RegionOne")
    expect(page.locator("#totals li")).to_have_text(["583 would delete", "1 idle", "1 kept"])

    tab_to(page, page.get_by_role("button", name="shop"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Resources in shop")).to_be_focused()
    expect(page.locator("#resources tbody tr")).to_have_count(5)
    expect(page.get_by_role("checkbox")).to_have_count(3)
    expect(page.locator(".notes").first.locator("bdi")).to_have_text(["in DNS: www", "prod", "team-web"])
    tab_to(page, page.get_by_label("Approve floating IP 203.0.113.81"))
    for key in ("Space", "Tab", "Space"):
        page.keyboard.press(key)
    if picture := os.environ.get("SCREENSHOT"):
        page.screenshot(path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": 1180})

    page.locator("#back").press("Enter")
    page.get_by_label("Search").fill("dns TEAM-web")
    expect(page.locator("#shown")).to_have_text("1 of 585")
    expect(page.locator("#ticked")).to_have_text("2 ticked, 2 of them outside this filter")
    assert saved(page) == {
        "portkeeper_cleanup_all_projects": True,
        "portkeeper_cleanup_select": [{"name": {"__ansible_unsafe": "{{ a }}"}}],
        "portkeeper_cleanup_min_age": "1d",
        "portkeeper_cleanup_approved_for": {"keystone": "keystone.example.org", "region": "RegionOne"},
        "portkeeper_cleanup_max_deletions": 2,
        "portkeeper_cleanup_approved": sorted(item("shop", n)["id"] for n in ("203.0.113.81", "staging-md-x7k2p-0")),
    }
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_of_50000_rows_only_a_page_is_drawn_and_all_can_be_ticked(page, show):
    show(review(item(f"p{n // 250}", f"port-{n}") for n in range(50_000)))
    assert page.locator("*").count() < 3000

    page.locator("#projects").get_by_role("button", name="Next").click()
    expect(page.locator("#projects tbody button").first).to_have_text("p10")
    page.get_by_role("button", name="Tick 50,000 matching").click()
    page.locator("#resources").get_by_role("button", name="Next").click()
    page.get_by_label("Approve port port-100", exact=True).uncheck()
    page.get_by_label("Search").fill("port-4999")
    page.get_by_role("button", name="Untick 11 matching").click()
    page.get_by_label("Search").fill("")
    page.get_by_label("Verdict").select_option("ticked")
    expect(page.locator("#shown")).to_have_text("49,988 of 50,000")
    approved = saved(page)["portkeeper_cleanup_approved"]
    assert len(approved) == 49_988 and item("p0", "port-100")["id"] not in approved


def test_all_that_the_cloud_says_stays_text(page, show):
    held = item(HOSTILE, "group", "in_use", "security_group", held_by=[{"kind": "port", "id": "1", "name": HOSTILE}])
    data = review([item(HOSTILE, HOSTILE, description=HOSTILE, tags=[HOSTILE])], [held], unreadable=[HOSTILE + "2"])
    show(data | {"warnings": [HOSTILE], "cloud": {"name": HOSTILE, "region": HOSTILE, "keystone": HOSTILE}})

    assert page.locator("#resources tbody tr").first.locator("bdi").all_text_contents() == [HOSTILE] * 4
    expect(page.locator("#notices summary")).to_have_text("1 of the projects could not be read")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    page.locator("#tick").click()
    approval = saved(page)
    assert approval.pop("portkeeper_cleanup_approved_for")["region"] == {"__ansible_unsafe": HOSTILE}
    assert "script" not in json.dumps(approval)


def test_what_has_been_deleted_cannot_be_ticked(page, show):
    show(review([item("shop", "port")], check_mode=False))
    expect(page.locator("#totals li")).to_have_text(["1 deleted", "0 kept"])
    expect(page.get_by_role("checkbox")).to_have_count(0)


def test_without_scripts_the_summary_shows(page, tmp_path):
    write("report", str(tmp_path / "report.html"), a_cloud())
    plain = page.context.browser.new_page(java_script_enabled=False)
    plain.goto((tmp_path / "report.html").as_uri())
    assert "Would delete: 16 floating IP, 567 port" in plain.locator("#plain").inner_text()


def test_a_review_outlasts_a_reload_and_back(page, show):
    show(a_cloud())
    page.get_by_role("button", name="shop").click()
    expect(page.get_by_role("button", name="shop")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#resources tbody tr").first).to_be_in_viewport()
    page.get_by_label("Search").fill("floating_ip")
    page.locator("#tick").click()

    page.reload()
    expect(page.get_by_label("Search")).to_have_value("floating_ip")
    expect(page.locator("#shown")).to_have_text("2 of 585")
    expect(page.locator("#ticked")).to_have_text("2 ticked")
    page.go_back()
    expect(page.locator("#shown")).to_have_text("585 of 585")
    expect(page.locator("#ticked")).to_have_text("2 ticked")

    show(a_cloud() | {"written": "2026-01-03T03:17:00+00:00"})
    expect(page.locator("#ticked")).to_have_text("0 ticked")


def test_what_the_approval_holds_stays_in_view_and_can_be_emptied(page, show):
    show(a_cloud())
    page.get_by_role("button", name="shop").click()
    page.locator("#tick").click()
    saved(page)
    page.get_by_label("Project", exact=True).select_option(label="ci")
    page.get_by_label("Approve port runner-7", exact=True).check()
    assert len(saved(page)["portkeeper_cleanup_approved"]) == 4
    expect(page.locator("#holds li")).to_have_text(["shop: 2 floating IPs, 1 port", "ci: 1 port"])
    page.locator("#resources tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator("#holds")).to_be_in_viewport()

    page.get_by_label("Verdict").select_option("ticked")
    page.get_by_label("Approve port runner-7", exact=True).click()
    expect(page.locator("#none")).to_be_visible()
    expect(page.locator("#holds p")).to_have_text(["approved.json would hold 3 to delete:"])
    page.get_by_role("button", name="Untick all").click()
    expect(page.locator("#holds")).to_be_hidden()


def test_a_reason_keeps_the_search_and_columns_sort(page, show):
    show(a_cloud())
    page.get_by_label("Search").fill("203.0.113")
    page.get_by_role("button", name="server_gone").click()
    expect(page.get_by_role("button", name="server_gone")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#resources tbody .name")).to_have_text(["203.0.113.80", "203.0.113.81"])
    expect(page.locator("#resources tbody tr").first).to_be_in_viewport()
    for expected in (["9 d", "61 d"], ["61 d", "9 d"]):
        page.get_by_role("button", name="Age").click()
        expect(page.locator("tbody .age")).to_have_text(expected)


def test_it_says_its_age_its_selection_what_is_due_and_what_cannot_be_restored(page, show):
    notice = {"given": "2026-01-02T03:17:00Z", "due": "2026-01-09T03:17:00Z", "new": True}
    noticed = item("shop", "spare", notice=notice, undo=True, particulars="10.0.0.7 on app")
    show(
        review(
            [item("shop", "old", "unattached", "volume", undo=False)],
            noticed=[noticed],
            options={"select": [{"kind": "volume"}]},
        ),
        days_later=61,
    )
    expect(page.locator("#notices")).to_contain_text("61 days old")
    expect(page.locator("#selection")).to_contain_text("kind: volume")
    expect(page.locator("tr", has_text="spare")).to_contain_text("due 2026-01-09 03:17 UTC (new)can be restored")
    expect(page.locator("tr", has_text="spare")).to_contain_text("10.0.0.7 on app")
    page.get_by_role("checkbox").check()
    expect(page.locator("#holds")).to_contain_text("1 cannot be restored")


@pytest.mark.parametrize("width", [400, 640])
def test_in_a_narrow_window_rows_stack(page, show, width):
    page.set_viewport_size({"width": width, "height": 800})
    show(a_cloud() | {"quotas": {"ports": {"limit": 10, "before": 8, "after": 4}}})
    assert page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].every(one => one.scrollWidth <= one.clientWidth)"
    )
    assert page.locator("[data-quota] .bar").bounding_box()["width"] > width / 2
