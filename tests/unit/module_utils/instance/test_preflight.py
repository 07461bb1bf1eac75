"""What Nova and Cinder would refuse, in setups that the lab lacks."""

from dataclasses import replace

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._instance.drift.replacement import Retire
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.server.record import Flavor, Image
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Quota
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning import questions
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning.reservation import (
    Inherited,
    Reservation,
    reservation_on,
)
from tests.unit.module_utils.instance.world import ANSWERS, port, propose, server, volume

REPLACING = {"config_drive": True, "on_drift": "replace", "user_data": "#cloud-config", "scheduler_hints": {}}
RUNNING = [server(), port()]
DATA = {"volumes": [{"name": "data", "size": 1}]}


def problems(options, resources=(), **answers):
    given = {getattr(questions, name): answer for name, answer in answers.items()}
    return " ".join(propose(options, list(resources), answers=given).problems.messages())


def with_volume(name="data", *, image_id="debian", **fields):
    disk = replace(volume(name), **fields)
    return [server(volume_ids=(disk.id,), image_id=image_id), port(), disk]


@pytest.mark.parametrize(
    ("key", "of_flavor", "of_image", "conflicts"),
    [
        ("pmu", "true", "False", True),
        ("pmu", "yes", "True", False),
        ("tpm_version", "1.2", "2.0", True),
        ("cpu_policy", "mixed", "dedicated", True),
        ("cpu_policy", "dedicated", "shared", False),
        ("cpu_thread_policy", None, "isolate", True),
        ("numa_nodes", "2", "2", True),
        ("numa_nodes", None, "3", True),
        ("numa_nodes", None, "2", False),
        ("serial_port_count", "1", "2", True),
        ("cpu_max_cores", "4", "2", False),
        ("locked_memory", None, "true", True),
        ("mem_page_size", None, "large", True),
        ("mem_page_size", "any", "large", False),
    ],
)
def test_a_flavor_and_an_image_must_agree(key, of_flavor, of_image, conflicts):
    specs = {f"hw:{key}": of_flavor} if of_flavor else {}
    flavors = [Flavor(id="small", name="small", vcpus=4, ram=512, disk=1, extra_specs=specs)]
    images = [Image(id="debian", name="debian", properties={f"hw_{key}": of_image})]
    assert (f"conflict in {key}" in problems({}, FLAVORS=flavors, IMAGES=images)) == conflicts


def test_a_disabled_flavor_and_an_image_that_is_not_active_are_refused():
    flavors = [replace(flavor, disabled=True) for flavor in ANSWERS[questions.FLAVORS]]
    assert "large is disabled" in problems({"flavor": "large", "on_drift": "resize"}, RUNNING, FLAVORS=flavors)
    images = [Image(id="debian", name="debian", status="deactivated", usable=False)]
    assert "is deactivated" in problems(REPLACING, RUNNING, IMAGES=images)


def test_a_boot_volume_stands_in_for_its_image():
    flavors = [Flavor(id=name, name=name, ram=512) for name in ("small", "tiny")]
    hungry = with_volume("boot", image_id="", image_properties={"min_ram": "1024"})
    for options in (REPLACING, {"flavor": "tiny", "on_drift": "resize"}):
        assert "needs 1024" in problems(options | {"boot_volume": 1}, hungry, FLAVORS=flavors)
    blank = with_volume("boot", image_id="", bootable=False)
    assert "is not bootable" in problems(REPLACING | {"boot_volume": 1}, blank)


def test_a_replacement_leaves_its_volumes_zone_only_where_that_is_seen_to_work():
    moving = REPLACING | DATA | {"availability_zone": "east"}
    assert "may attach it to no server in east" in problems(moving, with_volume(zone="nova"))
    assert not problems(moving, with_volume(zone="storage"))
    misplaced = {"volumes": [{"name": "data", "size": 1, "type": "hdd", "availability_zone": "east"}]}
    assert "only in nova" in problems(misplaced)


def test_a_volume_that_cinder_could_not_grow_fails_each_run_that_needs_it():
    stuck = with_volume(status="error_extending")
    assert "could not grow it" in problems({"volumes": [{"name": "data", "size": 2}], "on_drift": "resize"}, stuck)
    assert "would give it to no new server" in problems(REPLACING | DATA, stuck)
    assert "Nova does not rebuild" in problems(
        DATA | {"image": "ubuntu", "key_name": "deploy", "on_drift": "rebuild"}, stuck
    )


def test_no_server_is_deleted_under_a_quota_of_0():
    assert "quota for instances is too low" in problems(REPLACING, RUNNING, QUOTA_USE={"instances": Quota(1, 0)})


def test_on_ovn_a_mac_that_may_fail_the_boot_stops_a_replacement():
    pair = {"ip_address": "10.0.0.9", "mac_address": "fa:16:3e:00:00:09"}
    options = REPLACING | {"ports": [{"network": "app", "allowed_address_pairs": [pair]}]}
    ovn = ANSWERS[questions.EXTENSIONS] | {"rbac-security-groups"}
    assert "leave that pair out" in problems(options, RUNNING, EXTENSIONS=ovn) and not problems(options, RUNNING)


def test_metadata_is_not_noted_where_another_project_can_read_it():
    labelled = server(metadata={**server().metadata, "token": "secret"})
    options = REPLACING | {"ports": [{"network": "open"}]}
    refusal = problems(options, [labelled, port(network_id="open", groups=[])])
    assert "token would be noted" in refusal and "secret" not in refusal


@pytest.mark.parametrize(("pinned", "kept"), [("east", "east"), ("", ""), (None, "nova")])
def test_a_new_server_is_pinned_as_the_old_one_was_or_may_have_been(pinned, kept):
    [plan] = propose(REPLACING, RUNNING, answers={questions.PLACED_SERVER: server(pinned_zone=pinned)}).plans
    [retirement] = [step.operation for step in plan.steps if isinstance(step.operation, Retire)]
    assert retirement.reservation.inherited.availability_zone == kept


def test_what_a_reservation_has_inherited_is_read_back_or_reads_as_nothing():
    reservation = Reservation("old", ports=["a"], inherited=Inherited(tags=["x"], metadata={"a/b,": "ü " * 90}))
    tags = reservation.as_tags()
    assert max(map(len, tags)) <= 60 and reservation_on(port(tags=tuple(tags))) == reservation
    assert reservation_on(port(tags=tuple(tags[:-1]))).inherited == Inherited()
