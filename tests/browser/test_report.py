"""The cleanup report of a real run, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.integration.cleanup.helpers import address, group, mark, remaining, stale_port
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
    return sorted(page.locator("#resources tbody .name").all_text_contents())


def row(page, record):
    return page.locator("tr", has=page.locator("td > code", has_text=record["id"]))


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

    expect(page.locator("h1")).to_have_text("Cleanup plan")
    expect(page.locator("#place")).to_have_text(f"Project {cloud.project}, cloud lab, region RegionOne")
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
    page.get_by_label("Verdict").select_option("")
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
    assert all(MARKUP in why for why in page.locator(".why").all_text_contents())
    assert page.title() == "Cleanup report"
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    expect(page.locator("#approval")).to_be_hidden()


def test_a_survey_is_reviewed_and_exactly_what_was_ticked_goes(page, cloud, tenants, run_playbook, tmp_path):
    live, gone = tenants.new("live"), tenants.new("gone")
    wanted, unwanted, unseen = (
        tenants.stale_port(live, "00000000-0000-4000-8000-000000000000", name=name, description=description)
        for name, description in (("www", "in DNS: www"), (MARKUP, MARKUP), ("{{ excluded }}", ""))
    )
    abandoned = tenants.remaining(gone)
    tenants.delete(gone)
    before = tenants.remaining(live, gone)
    exclude = [{"name": {"__ansible_unsafe": "{{ excluded }}"}}]
    options = {
        "portkeeper_cleanup_projects": "",
        "portkeeper_cleanup_min_age": 0,
        "portkeeper_cleanup_exclude": exclude,
    }

    assert not run_playbook("survey", options, cloud=cloud.admin, cwd=tmp_path).ok().writes

    page.goto((tmp_path / "portkeeper-survey.html").as_uri())
    expect(page.locator("#place")).to_contain_text("projects, cloud lab-admin, region RegionOne")
    page.get_by_label("Project", exact=True).select_option(gone.project_id)
    page.locator("#tick").click()
    page.get_by_label("Project", exact=True).select_option(live.project_id)
    expect(row(page, wanted)).to_contain_text("in DNS: www")
    expect(row(page, unseen)).to_contain_text("excluded")
    row(page, unwanted).get_by_role("checkbox").check()
    with page.expect_download() as download:
        page.locator("#save").click()
    saved = tmp_path / download.value.suggested_filename
    download.value.save_as(saved)
    # Other tests' projects are in the same cloud.
    assert set(json.loads(saved.read_text())["portkeeper_cleanup_approved"]) <= before
    assert cloud.admin.auth["password"] not in saved.read_text() and "<script>" not in saved.read_text()

    command = ("ansible-playbook", "portkeeper.openstack.cleanup", "-e", "@approved.json")
    approval = saved.read_text()
    saved.write_text(approval.replace("RegionOne", "RegionTwo"))
    elsewhere = run_playbook.command(*command, cloud=cloud.admin, cwd=tmp_path)
    assert elsewhere.failed and not elsewhere.writes and "was reviewed for region 'RegionTwo'" in elsewhere.output
    saved.write_text(approval)
    run_playbook.command(*command, cloud=cloud.admin, cwd=tmp_path).ok()
    assert tenants.remaining(live, gone) == before - abandoned - {unwanted["id"]}


def test_a_port_that_is_spared_keeps_its_floating_ip_though_that_is_ticked(page, cloud, run_playbook, proxy, tmp_path):
    spared, unwanted = stale_port(cloud, name="spared"), stale_port(cloud, name="unwanted")
    public, volume = cloud.create_floating_ip(spared), cloud.create_volume("old-disk")
    proxy.always(quirks.skew_date(40 * 86400))
    run_playbook("survey", {"portkeeper_cleanup_all_projects": False}, cwd=tmp_path).ok()
    page.goto((tmp_path / "portkeeper-survey.html").as_uri())

    expect(row(page, public)).to_contain_text(f"on port spared ({spared['id']})")
    expect(row(page, unwanted)).to_contain_text(f"{address(unwanted)} on app")
    for record in (public, unwanted, volume):
        row(page, record).get_by_role("checkbox").check()
    page.reload()
    expect(page.locator("#holds")).to_contain_text("1 of them will stay with a port that is not ticked")
    with page.expect_download() as download:
        page.locator("#save").click()
    download.value.save_as(tmp_path / "approved.json")
    command = ("ansible-playbook", "portkeeper.openstack.cleanup", "-e", "@approved.json")
    result = run_playbook.command(*command, cwd=tmp_path).ok()

    assert remaining(cloud) == {spared["id"], public["id"]} and "points at port spared" in result.stdout
