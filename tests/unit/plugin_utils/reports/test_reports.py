"""The cleanup role's options, its summary, and the files that it writes."""

import json
import re
from pathlib import Path

import pytest

from ansible_collections.portkeeper.openstack.plugins.module_utils._cleanup.recognisers.registry import TOOLS
from ansible_collections.portkeeper.openstack.plugins.module_utils._options.cleanup import read_request
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Options
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports import files
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports.metrics import metrics
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports.options import module_options
from ansible_collections.portkeeper.openstack.plugins.plugin_utils._reports.summary import summary
from tests.unit.plugin_utils.reports.builders import HOSTILE, NOW, item, review

LABEL = r'(\w+)="((?:[^"\\\n]|\\[\\"n])*)"'


def survey_request(**given):
    options = Options(module_options(given, is_survey=True))
    request = read_request(options)
    assert not options.problems
    return request


def test_a_survey_takes_every_project_and_tool_unless_it_is_told_otherwise():
    request = survey_request(projects=" ", all_projects="", select=None, shared_deployment="shop")
    assert request.all_projects and not request.deployment
    assert {selector.made_by for selector in request.select} == {None, *TOOLS}
    assert any(s.project_gone for s in request.select) and any(s.server_gone for s in request.select)
    assert [s.server_gone for s in request.select if s.kind == ("floating_ip",)] == [True]
    assert {*request.named_kinds} == {
        "load_balancer",
        "volume",
        "snapshot",
        "server",
        "network",
        "router",
        "dns_record",
    }
    assert survey_request(projects="a, b").projects == ("a", "b")
    assert not survey_request(all_projects="no").is_across_projects
    assert len(survey_request(select="[{name: a}]").select) == 1
    assert survey_request(deployment="shop").select is None


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ({"projects": "", "all_projects": None, "min_age": 0}, {"min_age": 0}),
        ({"projects": []}, {"projects": []}),
        ({"deployment": None}, {"deployment": ""}),
        ({"shared_deployment": None}, {"deployment": ""}),
        ({"deployment": " ", "shared_deployment": "a"}, {"deployment": "a"}),
        ({"deployment": "b", "shared_deployment": "a"}, {"deployment": "b"}),
        ({"deployment": "", "shared_deployment": "a", "select": "x"}, {"select": "x"}),
        ({"instances": None, "resources": ""}, {"instances": [], "resources": []}),
    ],
)
def test_a_blank_variable_lifts_no_limit(given, options):
    assert module_options(given, is_survey=False) == options


def test_the_summary_names_the_top_projects_and_the_unreadable():
    orphans = [item(f"p{n}", "port", description="in DNS: www\x1b[2J") for n in range(12)]
    text = summary(review(orphans, unreadable=["locked"]))
    assert text.startswith("13 projects, cloud prod, region RegionOne\n")
    assert re.search(r"p9 +enabled .*\n  and 2 more\nCould not be read: 1\n.*\n  locked +listing ports failed", text)
    assert "in DNS: www" in text and "\x1b" not in text


def samples(text):
    found = {}
    for line in re.findall(r"(?m)^[^#].*", text):
        name, labels, *_, value = re.fullmatch(rf"portkeeper_cleanup_(\w+)\{{((?:{LABEL},?)+)\}} (\d+)", line).groups()
        key = (name, *(json.loads(f'"{quoted}"') for _, quoted in re.findall(LABEL, labels)))
        assert key not in found
        found[key] = int(value)
    return found


def test_metrics_keep_names_as_text_and_do_not_grow_with_resources():
    few, many = (
        samples(metrics(review([item(HOSTILE, str(n)) for n in range(count)], unreadable=["locked"])))
        for count in (1, 500)
    )
    place = ("prod", "keystone.example.org", "RegionOne")
    owner = (*place, HOSTILE, item(HOSTILE, "")["project_id"])
    assert few.keys() == many.keys()
    assert many["resources", *owner, "port", "server_gone", "would_delete"] == many["quota", *owner, "ports"] == 500
    assert many["timestamp_seconds", *place] == NOW.timestamp()
    assert [(key[0], value) for key, value in many.items() if "locked" in key] == [("project_readable", 0)]


def test_the_series_of_two_clouds_or_projects_differ_though_awx_gives_them_one_name():
    def series(keystone, project):
        data = review([item(project, "port")], options={"min_age": 0})
        data["cloud"] |= {"name": "devstack", "keystone": keystone}
        return samples(metrics(data)).keys()

    first = series("a.example.org", "shop")
    assert first and not first & series("b.example.org", "shop") and not first & series("a.example.org", "blog")


@pytest.mark.parametrize(("name", "mode"), [("report", 0o600), ("json", 0o600), ("metrics", 0o644)])
def test_a_new_report_is_its_owners_alone_and_a_replaced_one_keeps_its_mode(name, mode, tmp_path):
    path = tmp_path / "file"
    files.write(name, str(path), review())
    assert path.stat().st_mode & 0o777 == mode
    path.chmod(0o640)
    files.write(name, str(path), review())
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    path, data = tmp_path / "report.json", review([item(HOSTILE, HOSTILE, description="\ud800")])
    path.write_text("old")
    with path.open() as reader:
        files.write("json", str(path), data)
        assert reader.read() == "old"

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(ValueError, match=r"portkeeper_cleanup_json: .* No space left"):
        files.write("json", str(path), review())
    assert json.loads(path.read_text()) == data and [*tmp_path.iterdir()] == [path]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"json": True}, "must be the path of a file"),
        ({"json": "true"}, "must be the path of a file"),
        ({"report": "."}, "is not a regular file"),
        ({"report": "new/"}, "is not a regular file"),
        ({"metrics": "file/below"}, "cannot be written"),
        ({"report": "a", "json": "./a"}, "is the same file as portkeeper_cleanup_report"),
    ],
)
def test_a_path_that_will_not_do_is_refused_beforehand(given, problem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=problem):
        files.checked_paths(given, is_survey=False)
