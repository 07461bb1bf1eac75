"""The cleanup report of a real run, in a real browser. With SCREENSHOT=PATH it also takes the docs' picture."""

import os

import pytest
from playwright.sync_api import expect

from tests.integration.cleanup.helpers import address, group, mark, stale_port
from tests.support import faults, quirks

MARKUP = "ci-</td><script>document.title='ran'</script><img src=x> {{ 6 * 7 }} &amp; \"ü'"
SELECT = [{"name": "ci-*"}, {"server_gone": True}, {"made_by": "portkeeper"}, {"made_by": "cluster_api"}]


@pytest.fixture
def report(page, run_playbook, proxy, tmp_path):
    """Runs the playbook and opens its report, which must load nothing else and raise no error."""
    path, requests, errors = tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    proxy.always(quirks.skew_date(9 * 86400))

    def open_report(*flags):
        result = run_playbook(
            "cleanup", {"portkeeper_cleanup_select": SELECT, "portkeeper_cleanup_report": str(path)}, *flags
        )
        page.goto(path.as_uri())
        return result

    yield open_report
    assert requests == [path.as_uri()] and not errors


def shown_names(page):
    return sorted(page.locator("tbody tr:visible .name").all_text_contents())


def test_a_plan_shows_quotas_and_reasons_and_can_be_filtered(page, cloud, report):
    web = group(cloud, "ci-web")
    vip = cloud.create_port(name="ci-vip")
    pairs = [{"ip_address": address(vip)}]
    cloud.boot(
        "gateway", [cloud.create_port(name="ci-gateway", security_groups=[web["id"]], allowed_address_pairs=pairs)]
    )
    stale_port(cloud, name="runner-8841")
    cloud.create_port(name="prod-md-x7k2p-0", description="Created by cluster-api-provider-openstack cluster prod")
    cloud.create_floating_ip(
        cloud.create_port(name="web-1-app", description=mark("shop/web-1")), description=mark("shop/web-1")
    )
    group(cloud, "shop-web", mark("shop"))
    ports = len(cloud.list("port", project_id=cloud.project_id))
    cloud.set_quota(port=10, floatingip=2, security_group=4, security_group_rule=20)

    assert not report("--check").ok().writes
    if picture := os.environ.get("SCREENSHOT"):
        page.screenshot(path=picture, full_page=True)

    expect(page.locator("h1")).to_have_text("Cleanup plan")
    expect(page.locator("#totals li")).to_have_text(["5 would delete", "3 kept"])
    quota = page.locator("[data-quota=ports]")
    expect(quota).to_contain_text(f"{ports} → {ports - 3} of 10")
    whole, after, freed = (quota.locator(part).bounding_box()["width"] for part in (".bar", ".after", ".freed"))
    assert (after / whole, freed / whole) == pytest.approx(((ports - 3) / 10, 0.3), abs=0.01)
    expect(page.locator("tbody .age").first).to_have_text("9 d")

    page.get_by_label("Verdict").select_option("kept")
    assert shown_names(page) == ["ci-gateway", "ci-vip", "ci-web"]
    page.get_by_label("Kind").select_option("security_group")
    assert shown_names(page) == ["ci-web"]
    page.get_by_role("button", name="server_gone 1").click()
    assert shown_names(page) == ["runner-8841"]
    page.get_by_label("Reason").select_option("")
    page.get_by_label("Search").fill("PROD cluster_api")
    assert shown_names(page) == ["prod-md-x7k2p-0"]
    expect(page.locator("#shown")).to_have_text("1 of 8")

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_failed_run_is_reported_and_names_stay_text(page, cloud, proxy, report):
    held = group(cloud, MARKUP)
    port = cloud.create_port(name=MARKUP, security_groups=[held["id"]])
    proxy.on(f"DELETE /ports/{port['id']}", faults.refuse(403, MARKUP))

    assert report().failed
    expect(page.locator("#totals li")).to_have_text(["1 failed", "0 deleted", "1 kept"])
    assert shown_names(page) == [MARKUP, MARKUP]
    assert all(MARKUP in why for why in page.locator("tbody td:last-child").all_text_contents())
    assert page.title() == "Cleanup report"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
