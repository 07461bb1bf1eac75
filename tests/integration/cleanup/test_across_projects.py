"""An operator's survey and cleanup. Other tests' projects are in the same cloud, so only ours are approved."""

import json
import uuid
from urllib.parse import urlsplit

import pytest

from tests.support import faults, quirks

from .helpers import EVERYTHING, MODULE, group, ids, mark, reasons, stale_port, trunk

LEAKS = {"select": [{"server_gone": True}, {"project_gone": True}], "min_age": 0}


def gone_server():
    return str(uuid.uuid4())


def of(items, *members):
    return [item for item in items if item["project_id"] in {member.project_id for member in members}]


def abandon(tenants):
    """A deleted project that had one of everything."""
    member = tenants.new("gone")
    tenants.route(member, routes=[{"destination": "10.244.0.0/24", "nexthop": "10.60.0.9"}])
    parent = member.create_port(security_groups=[group(member, "web")["id"]])
    member.create_floating_ip(parent, description="in DNS: www")
    trunk(member, parent, member.create_port(name="managed", description=mark("shop")))
    tenants.delete(member)
    return member


def test_a_survey_writes_nothing_and_the_approved_run_removes_exactly_the_orphans(cloud, tenants, run_module):
    live, disabled, gone = tenants.new("live"), tenants.new("disabled"), abandon(tenants)
    elsewhere = cloud.boot("elsewhere")
    orphans = [tenants.stale_port(member, gone_server()) for member in (live, disabled)]
    lent = tenants.stale_port(live, elsewhere["id"])
    live.create_port(name="reserved")
    disabled.create_port(name="asleep")
    spare = live.create_volume("spare", 2)
    copy = live.wait_for("volume_snapshot", live.create("volume_snapshot", volume_id=spare["id"]), "available")
    tenants.disable(disabled)
    members = live, disabled, gone
    before, abandoned = tenants.remaining(*members), tenants.remaining(gone)

    survey = run_module(MODULE, {**LEAKS, "all_projects": True, "max_deletions": 1}, check_mode=True, cloud=cloud.admin)

    assert not survey.ok().writes
    assert tenants.remaining(*members) == before
    offered = of(survey["deleted"], *members)
    assert {item["project"] for item in offered} == {live.project, disabled.project, gone.project_id}
    assert reasons(of(offered, live, disabled)) == dict.fromkeys(ids(*orphans), "server_gone")
    assert set(reasons(of(offered, gone)).values()) == {"project_gone"}
    assert "in DNS: www" in {item["description"] for item in offered}
    assert not of(survey["kept"], *members)
    assert {(i["id"], i["size"]) for i in of(survey["idle"], live)} == {(spare["id"], 2), (copy["id"], 2)}
    ranked = [
        (p["state"], p["public_addresses"]) for p in survey["projects"] if p["id"] in {m.project_id for m in members}
    ]
    assert ranked == [("deleted", 2), ("enabled", 0), ("disabled", 0)]
    assert survey["cloud"] == {
        "name": "lab-admin",
        "region": "RegionOne",
        "keystone": urlsplit(cloud.auth["auth_url"]).netloc,
    }

    late = tenants.stale_port(live, gone_server())
    options = {**LEAKS, "all_projects": True, "approved": [*offered, lent]}
    capped = run_module(MODULE, {**options, "max_deletions": len(offered) - 2}, cloud=cloud.admin)
    assert capped.failed
    assert not capped.writes

    result = run_module(MODULE, options, cloud=cloud.admin).ok()

    assert reasons(result["deleted"]) == reasons(offered)
    assert tenants.remaining(*members) == (before | ids(late)) - ids(*orphans) - abandoned
    assert not run_module(MODULE, options, cloud=cloud.admin).ok().changed
    assert not tenants.remaining(gone)


@pytest.mark.parametrize("select", [[{"server_gone": True}], [{"server_gone": True}, *EVERYTHING]], ids=["some", "all"])
def test_a_survey_judges_a_project_as_its_own_cleanup_does(cloud, other_cloud, run_module, select):
    """The survey reads most servers in outline."""
    cloud.boot("running", [cloud.create_port(name="used")])
    stopped = cloud.boot("stopped", [cloud.create_port(name="resting")])
    cloud.act(stopped, "os-stop")
    cloud.wait_for("server", stopped, "SHUTOFF")
    cloud.create_port(name="unbound")
    stale = stale_port(cloud, name="stale")
    options = {"select": select, "min_age": 0}

    own = run_module(MODULE, options, check_mode=True).ok()
    survey = run_module(MODULE, options | {"all_projects": True}, check_mode=True, cloud=other_cloud.admin).ok()

    assert stale["id"] in reasons(own["deleted"])
    assert [reasons(of(survey[key], cloud)) for key in ("deleted", "kept")] == [
        reasons(own[key]) for key in ("deleted", "kept")
    ]


def test_what_the_living_use_outlasts_its_project(cloud, tenants, run_module):
    running, lender = tenants.new("running"), tenants.new("lender")
    tenants.route(running)
    port = running.create_port(security_groups=[group(running, "web")["id"]])
    running.create_floating_ip(port)
    server = running.boot(ports=[port])
    spare, default = running.create_port(security_groups=[]), running.find("security_group", "default")
    sharing = {"object_type": "network", "action": "access_as_shared", "target_tenant": cloud.project_id}
    lender.create("rbac_policy", object_id=lender.id("network", "app"), **sharing)
    unused = lender.find("security_group", "default")
    network_id = cloud.id("network", "app")
    strays = [cloud.admin.create("port", network_id=network_id, project_id=owner) for owner in ("service", "")]
    before = tenants.remaining(running, lender)
    tenants.delete(running)
    tenants.delete(lender)

    options = {**LEAKS, "all_projects": True, "approved": [*before, *strays]}
    result = run_module(MODULE, options, cloud=cloud.admin).ok()

    assert before - tenants.remaining(running, lender) == ids(spare, default, unused)
    assert all(cloud.admin.get("port", stray["id"]) for stray in strays)
    assert set(reasons(of(result["kept"], lender)).values()) == {"shared"}
    assert reasons(of(result["idle"], running)) == {server["id"]: "project_gone"}


@pytest.mark.parametrize("fault", [faults.refuse(403), faults.html_page(404)], ids=["refusal", "a proxy's 404"])
def test_only_keystone_itself_says_that_a_project_is_gone(cloud, tenants, run_module, proxy, fault):
    gone = tenants.new("gone")
    before = tenants.remaining(gone)
    tenants.delete(gone)
    proxy.on(f"keystone GET */projects/{gone.project_id}", fault, times=None)

    result = run_module(MODULE, {**LEAKS, "all_projects": True, "approved": sorted(before)}, cloud=cloud.admin).ok()

    assert not result.writes
    assert [project["state"] for project in result["projects"] if project["id"] == gone.project_id] == ["unknown"]
    assert any("Keystone would not say" in warning for warning in result.warnings)


def test_a_reader_surveys_the_projects_of_its_roles(cloud, tenants, run_module, proxy):
    reader, first, second = cloud.as_user("reader"), tenants.new("first"), tenants.new("second")
    for member in (first, second):
        tenants.grant(reader, "reader", member)
    orphan, lent = tenants.stale_port(first, gone_server()), tenants.stale_port(first, second.boot()["id"])
    spare = second.create_volume()
    options = {
        "select": EVERYTHING,
        "resources": "ports",
        "min_age": 0,
        "projects": f"{first.project}, {second.project_id}",
    }

    survey = run_module(MODULE, options, check_mode=True, cloud=reader).ok()

    assert reasons(survey["deleted"]) == {orphan["id"]: "server_gone"}
    assert reasons(survey["kept"])[lent["id"]] == "server_exists"
    assert [(item["id"], item["project"]) for item in survey["idle"]] == [(spare["id"], second.project)]

    proxy.on(
        lambda r: r.path.endswith("/security-groups") and second.project_id in r.query_string,
        faults.refuse(403),
        times=None,
    )
    partial = run_module(MODULE, options, check_mode=True, cloud=reader).ok()

    assert reasons(partial["deleted"]) == {orphan["id"]: "server_gone"}
    assert [project["id"] for project in partial["projects"] if project["error"]] == [second.project_id]
    assert any(f"{second.project} could not be read" in warning for warning in partial.warnings)
    approved = run_module(MODULE, {**options, "approved": [orphan]}, check_mode=True, cloud=reader)
    assert approved.failed and f"{second.project} could not be read" in approved.msg


def test_every_project_is_surveyed_though_keystone_cuts_its_list_short(cloud, tenants, run_module, proxy):
    member = tenants.new("late")
    orphan = tenants.stale_port(member, gone_server())
    before = ids(*cloud.admin.list("project"))
    proxy.on("keystone GET /projects", quirks.small_pages(3), times=None)

    paged = run_module(MODULE, {**LEAKS, "all_projects": True}, check_mode=True, cloud=cloud.admin).ok()

    assert len(paged.sent("keystone GET /projects")) > 1
    assert ids(*paged["projects"]) >= before & ids(*cloud.admin.list("project"))

    # An older Keystone offers no next page.
    proxy.clear()
    cut = faults.rewrite(lambda body: body.update(projects=[], truncated=True))
    proxy.on(lambda request: request.matches("keystone GET /projects") and not request.query, cut, times=None)
    for scope in ({"all_projects": True}, {"projects": [member.project]}):
        survey = run_module(MODULE, LEAKS | scope, check_mode=True, cloud=cloud.admin).ok()
        assert [(item["id"], item["project"]) for item in of(survey["deleted"], member)] == [
            (orphan["id"], member.project)
        ]


def test_a_member_of_two_projects_deletes_what_is_approved_in_each(cloud, tenants, run_module):
    other = tenants.new("other")
    tenants.grant(cloud, "member", other)
    ports = [member.create_port() for member in (cloud, other, other)]
    saved = json.dumps({"portkeeper_cleanup_approved": sorted(ids(*ports[:2])), "portkeeper_cleanup_min_age": 0})
    options = {"select": [{"kind": "port"}], "min_age": 0, "projects": [cloud.project, other.project]}

    result = run_module(MODULE, {**options, "approved": saved}).ok()

    assert ids(*cloud.ports(), *other.ports()) == ids(ports[2])
    assert reasons(result["kept"])[ports[2]["id"]] == "not_approved"


def test_a_soft_deleted_server_keeps_its_port_in_a_survey(cloud, soft_delete_cloud, run_module):
    port = soft_delete_cloud.create_port()
    server = soft_delete_cloud.boot(ports=[port])
    soft_delete_cloud.delete("server", server["id"])
    soft_delete_cloud.wait_for("server", server, "SOFT_DELETED")
    options = {"select": [{"kind": "port"}], "min_age": 0, "projects": [soft_delete_cloud.project]}

    survey = run_module(MODULE, options, check_mode=True, cloud=cloud.admin).ok()

    assert reasons(survey["kept"])[port["id"]] == "server_exists"


def test_a_server_that_is_newer_than_the_first_listing_keeps_its_port(cloud, other_cloud, run_module, proxy):
    port = other_cloud.create_port()
    other_cloud.boot(ports=[port])
    rule = proxy.on("nova GET /servers/detail", faults.rewrite(lambda body: body.update(servers=[], servers_links=[])))
    options = {"select": [{"server_gone": True}], "min_age": 0, "projects": [other_cloud.project]}

    survey = run_module(MODULE, options, check_mode=True, cloud=cloud.admin).ok()

    assert rule.hits and not survey["deleted"] and not survey["kept"]


def test_another_projects_stack_keeps_its_port(cloud, other_cloud, run_module):
    resource = {"type": "OS::Neutron::Port", "properties": {"network": other_cloud.id("network", "app"), "name": "p"}}
    template = {"heat_template_version": "2018-08-31", "resources": {"port": resource}}
    stack = other_cloud.create("stack", stack_name="site", template=template)
    other_cloud.wait_for("stack", stack, "CREATE_COMPLETE")
    options = {"select": [{"name": "p"}], "min_age": 0, "projects": [other_cloud.project]}

    survey = run_module(MODULE, options, check_mode=True, cloud=cloud.admin).ok()

    assert reasons(survey["kept"]) == {other_cloud.id("port", "p"): "in_stack"}


def test_bad_input_deletes_nothing(cloud, other_cloud, run_module):
    approved = {"approved": [cloud.create_port(), other_cloud.create_port()]}
    for user, options, cause in (
        (cloud.admin, {"projects": ["no-such"], **approved}, "projects: there is no project 'no-such'"),
        (cloud.admin, {"projects": [other_cloud.project]}, "approved: is required"),
        (cloud.admin, {"all_projects": True}, "approved: is required"),
        (cloud.admin, {"projects": []}, "projects: must name"),
        (cloud.admin, {"projects": ""}, "projects: must not be empty"),
        (cloud, {"all_projects": True, **approved}, "all_projects: these credentials may not list"),
        (cloud, {"projects": [other_cloud.project_id], **approved}, "projects: there is no project"),
        (cloud, {"select": [{"project_gone": True}]}, "project_gone needs all_projects"),
    ):
        result = run_module(MODULE, {"select": EVERYTHING, "min_age": 0, **options}, cloud=user)
        assert cause in result.msg
        assert result["refused"]
        assert not result.writes
    mistyped = run_module(MODULE, {"projects": [uuid.uuid4().hex]}, cloud=cloud.admin, check_mode=True)
    assert "there is no project" in mistyped.msg


def test_a_port_that_arrives_during_the_run_keeps_the_network_routed(cloud, tenants, run_module, proxy):
    gone = abandon(tenants)
    [network] = tenants.owned(gone, "network")
    arrive = faults.before(lambda _: tenants.stale_port(cloud, "", network_id=network["id"], device_owner=""))
    proxy.on("DELETE /floatingips/*", arrive)
    options = {**LEAKS, "projects": [gone.project_id], "approved": sorted(tenants.remaining(gone))}

    result = run_module(MODULE, options, cloud=cloud.admin).ok()

    assert {item["kind"] for item in result["kept"]} == {"network", "subnet", "router", "router_interface"}
    assert all(tenants.owned(gone, kind) for kind in ("network", "subnet", "router"))
    cloud.admin.remove("port", cloud.ports(network_id=network["id"])[0])


def test_a_network_that_is_tagged_keep_during_the_run_stays_whole(cloud, tenants, run_module, proxy):
    gone = tenants.new("gone")
    port, network, subnet = gone.create_port(), gone.find("network", "app"), gone.find("subnet", "app")
    tenants.delete(gone)
    tag = faults.before(lambda _: cloud.admin.request("PUT", "neutron", f"/networks/{network['id']}/tags/keep"))
    proxy.on(f"DELETE /ports/{port['id']}", tag)
    options = {**LEAKS, "projects": [gone.project_id], "approved": [port, network, subnet]}

    result = run_module(MODULE, options, cloud=cloud.admin).ok()

    assert ids(*result["deleted"]) == ids(port) and tenants.remaining(gone) >= ids(network, subnet)
    assert reasons(result["kept"])[network["id"]] == "tagged_keep"


@pytest.mark.thorough
@pytest.mark.parametrize("fault", [faults.refuse(403), faults.drop_reply(), faults.done_then(faults.kill())])
def test_a_fault_at_any_write_is_made_good_by_the_next_run(cloud, tenants, run_module, proxy, fault):
    """Each run meets the fault at its second write, so the runs together meet it at nearly all."""
    gone = abandon(tenants)
    options = {**LEAKS, "projects": [gone.project_id], "approved": sorted(tenants.remaining(gone))}
    for _ in options["approved"]:
        proxy.clear()
        proxy.on_write(2, fault)
        if not run_module(MODULE, options, cloud=cloud.admin).writes:
            break

    assert not tenants.remaining(gone)
