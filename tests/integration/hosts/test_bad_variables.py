"""Mistakes in an inventory are refused before any write, in words that name the hosts and the variable."""

import pytest

from tests.integration.hosts.site import ours, refused

GROUP = "group/portkeeper.openstack.all"


def test_all_mistakes_are_told_at_once_and_no_value_is_shown(site):
    site.declare(
        "web1",
        web2=ours(client_key="/secret-one", on_failure="keep"),
        web3=ours(client_key="/secret-two", instance_name="web1"),
        typo=ours(instance_flavour="small", max_deletion=0),
        unset=ours(instance_user_data={"password": "secret-three", "name": "{{ nobody }}"}),
        blank=ours(deployment=""),
        ranged=ours(instance_name="a[1:2]"),
    )
    result = site.provision("-v", limit="web1")
    assert "secret-" not in result.output and not result.requests
    assert len(result.failed_hosts) == 7
    refused(
        site.provision(limit="web1"),
        "portkeeper_client_key: the hosts of deployment shop share it, and disagree: one value for host web2; "
        "another value for host web3; none for hosts web1, typo",
        "portkeeper_on_failure: the hosts of deployment shop share it",
        "hosts web1, web3: portkeeper_instance_name: web1 can be only one host's instance",
        "host typo: portkeeper_instance_flavour: unknown option; did you mean flavor?",
        "did you mean portkeeper_max_deletions?",
        "host unset: portkeeper_instance_user_data: cannot be evaluated: 'nobody' is undefined",
        "host blank: portkeeper_deployment: must not be empty",
        "host ranged: portkeeper_instance_name: must not hold a range",
        "choose hosts with --limit",
    )


@pytest.mark.thorough
def test_what_the_module_refuses_fails_all_and_limit_hides_no_disagreement(site):
    site.declare("web1", db1=ours(instance_flavor="smal"))
    result = site.provision()
    refused(result, "portkeeper_instance_flavor: there is no flavor 'smal'", "for the same cause as db1")
    assert result.failed_hosts == ["db1", "web1"]

    site.declare("web1", db1=ours(max_deletions=1))
    refused(site.provision("--limit=web1"), "one value for host db1; none for host web1")


@pytest.mark.thorough
def test_plays_that_cannot_work_are_refused(site):
    site.declare("web1")
    refused(site.run(site.play(strategy="free")), "a play with strategy: linear")
    refused(site.run(site.play(module_defaults={GROUP: {"regoin_name": "x"}})), "did you mean region_name?")
    refused(site.provision(prune=True, instances=["db1"]), "portkeeper_instances: is for the list form")

    site.write("group_vars/all.yml", {})
    refused(site.provision(), "no host of this play declares an instance")
