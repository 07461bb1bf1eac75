"""Marks are users' stored data. The literal values here may never stop being recognised."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.portkeeper.openstack.plugins.module_utils._model.marks import Manifest, Mark, is_other_version
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.names import deployment_name, instance_names


def test_format_1_is_read_whole():
    stored = {
        "portkeeper:manifest.0": '{"ports":["p1","p2"],"primary":"p2","address":"10.0.0.5","floating_ips":["f1"],"po',
        "portkeeper:manifest.1": 'rt_tags":{"p1":["x"]},"tags":["t"],"keys":["k"],"groups":["g"],"boot":',
        "portkeeper:manifest.2": '{"image":"0a"},"expires":1800000000}',
        "portkeeper:manifest.3": 'the tail of a longer one"]}',
    }
    assert Manifest.read(stored) == Manifest(
        ["p1", "p2"], "p2", "10.0.0.5", ["f1"], {"p1": ["x"]}, ["t"], ["k"], ["g"], {"image": "0a"}, 1800000000
    )
    assert Mark.parse("portkeeper/1 shop") == Mark("shop")
    assert Mark.parse("portkeeper/1 shop/web 1/a") == Mark("shop", "web 1/a")
    assert Mark("shop", "web-1").server_tag == "portkeeper:shop"
    assert Mark("shop", "web-1").fingerprint("debian-12", "image-id") == "6be0ad907d68"


def test_the_witnesses_of_release_1_1_are_read():
    stored = {"portkeeper:manifest.0": '{"server":"s","own":{"p1":"front"},"pending":"0a1b2c3d"}'}
    assert Manifest.read(stored) == Manifest(server="s", own={"p1": "front"}, pending="0a1b2c3d")
    assert Mark("shop").name_tag("shop-web") == "portkeeper:name:0462bff980be"


@pytest.mark.parametrize(
    "text",
    ["", "Portkeeper/1 shop", "portkeeper/1 ", "portkeeper/1 shop/", "portkeeper/1 shop and more", " portkeeper/1 a"],
)
def test_what_only_resembles_a_mark_is_none(text):
    assert Mark.parse(text) is None


def test_a_mark_of_another_version_is_someone_elses():
    assert Mark.parse("portkeeper/2 shop") is None and is_other_version("portkeeper/2 shop")
    assert not is_other_version("portkeeper/1 shop")


@given(st.text(max_size=60), st.text(max_size=200))
def test_every_accepted_name_survives_its_mark(deployment, instance):
    try:
        mark = Mark(deployment_name(deployment), instance_names(instance)[0])
    except ValueError:
        return
    assert Mark.parse(str(mark)) == mark and len(str(mark)) <= 255 and len(mark.server_tag) <= 60


manifests = st.builds(Manifest, ports=st.lists(st.uuids().map(str), max_size=64), tags=st.lists(st.text(max_size=60)))


@given(manifests, manifests)
def test_a_manifest_can_be_written_over_any_other(old, new):
    metadata = {**old.as_metadata(), **new.as_metadata()}
    assert Manifest.read(metadata) == new
    assert all(len(value) <= 255 and value.isascii() for value in metadata.values())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "[]",
        '{"ports":"p"}',
        '{"ports":[1]}',
        '{"expires":"soon"}',
        '{"expires":true}',
        '{"port_tags":{"p":7},"boot":{"image":[]},"own":{"p":null},"pending":1}',
        '{"groups":["\\ud800"]}',
        pytest.param("[" * 100_000, id="deep"),
        '{"expires":999999999999999}',
    ],
)
def test_a_damaged_manifest_reads_as_blank(text):
    assert Manifest.read({"portkeeper:manifest.0": text}) == Manifest()
