"""How an admin names another project, in each service."""

from .probes import NOBODY, status_of


def test_an_admin_lists_and_makes_for_another_project(cloud, other_cloud):
    admin, theirs = cloud.admin, other_cloud.project_id
    made = {"server": other_cloud.boot(), "volume": other_cloud.create_volume()}
    for kind, record in made.items():
        assert [one["id"] for one in admin.list(kind, all_tenants=1, project_id=theirs)] == [record["id"]]
        assert record["id"] in [one["id"] for one in admin.list(kind, all_tenants=1)] and not admin.list(kind)

    zone = other_cloud.create_zone()
    everyones = admin.request("GET", "designate", "/recordsets?limit=max", None, {"X-Auth-All-Projects": "true"})
    assert {one["project_id"] for one in everyones["recordsets"] if one["zone_id"] == zone["id"]} == {theirs}

    chosen = {"floating_network_id": cloud.id("network", "public"), "floating_ip_address": other_cloud.spare_address}
    assert status_of(other_cloud.create, "floating_ip", **chosen) == 403
    assert admin.create("floating_ip", project_id=theirs, **chosen)["project_id"] == theirs
    assert status_of(admin.create, "floating_ip", **chosen) == 409


def test_keystone_names_a_project_that_it_lacks(cloud):
    assert cloud.project_id in [project["id"] for project in cloud.admin.list("project") if project["enabled"]]
    assert status_of(cloud.admin.request, "GET", "keystone", f"/projects/{NOBODY.replace('-', '')}") == 404
