"""What the page saves as approved.json, from today's code and from the release before."""

import json
import re

from tests.compatibility import releases
from tests.support import quirks
from tests.support.playbooks import PlaybookRunner

from .helpers import MODULE, ids, remaining

REVIEW = {
    "portkeeper_cleanup_select": [{"kind": "port"}],
    "portkeeper_cleanup_report": "page.html",
    "portkeeper_cleanup_json": "report.json",
}


def approval(directory, *ticked):
    """The page's script adds these two to the variables in its data. tests/browser has it do so."""
    [data] = re.findall(r'\{"format":1,.*', (directory / "page.html").read_text())
    additions = {"portkeeper_cleanup_max_deletions": len(ticked), "portkeeper_cleanup_approved": sorted(ids(*ticked))}
    return json.loads(data)["approval"] | additions


def test_an_approval_is_refused_in_another_cloud_region_or_project(
    cloud, other_cloud, run_playbook, run_module, tmp_path
):
    port = cloud.create_port()
    run_playbook("cleanup", REVIEW | {"portkeeper_cleanup_min_age": 0}, "--check", cwd=tmp_path).ok()
    saved = approval(tmp_path, port)
    place, options = saved["portkeeper_cleanup_approved_for"], {"select": [{"kind": "port"}], "min_age": 0}

    refused = run_playbook("cleanup", saved, cloud=other_cloud)
    assert (
        refused.failed and not refused.writes and f"was reviewed for project_id '{cloud.project_id}'" in refused.output
    )
    for key in ("keystone", "region"):
        text = json.dumps(saved | {"portkeeper_cleanup_approved_for": place | {key: "elsewhere"}})
        result = run_module(MODULE, options | {"approved": text}, check_mode=key == "region")
        assert result["refused"] and not result.writes and f"was reviewed for {key} 'elsewhere'" in result.msg

    # The same place under another name.
    same = {"approved": json.dumps(saved), "auth": cloud.auth}
    run_module(MODULE, options | same, env={"OS_CLOUD": None, "OS_CLIENT_CONFIG_FILE": None}).ok()
    assert not remaining(cloud)
    assert not run_module(MODULE, options | same).ok().warnings


def test_the_files_of_the_second_release_still_work(cloud, proxy, run_playbook, run_module, tmp_path):
    ticked, unticked = cloud.create_port(), cloud.create_port()
    proxy.always(quirks.skew_date(86400))
    releases.unpack(releases.SECOND, collections := tmp_path / "released")
    with PlaybookRunner(cloud, proxy, tmp_path, collections) as run_released:
        run_released("cleanup", REVIEW, "--check", cwd=tmp_path).ok()
    saved, old = approval(tmp_path, ticked), json.loads((tmp_path / "report.json").read_text())
    assert "portkeeper_cleanup_approved_for" not in saved

    run_playbook("cleanup", saved | REVIEW, cwd=tmp_path).ok()
    assert remaining(cloud) == ids(unticked)
    new = json.loads((tmp_path / "report.json").read_text())
    assert new["format"] == old["format"] and new.keys() >= old.keys() and new["cloud"].items() >= old["cloud"].items()
    assert new["deleted"][0].keys() >= old["deleted"][0].keys()

    from_report = old["options"] | {"approved": old["deleted"]}
    run_module(MODULE, from_report).ok()
    assert not remaining(cloud)
    assert "approved: none of these exists here" in " ".join(run_module(MODULE, from_report).ok().warnings)
