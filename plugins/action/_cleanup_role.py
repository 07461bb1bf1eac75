# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles cleanup and restore. It is private."""

from __future__ import annotations

import json
import shlex
from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._base.errors import bulleted
from ..module_utils._report.cleanup import LISTS
from ..modules import orphan_port_cleanup, orphan_restore
from ..plugin_utils._ansible import Json
from ..plugin_utils._reports.document import document
from ..plugin_utils._reports.files import checked_paths, undo_path, write
from ..plugin_utils._reports.messages import messages
from ..plugin_utils._reports.options import module_options, spans_projects
from ..plugin_utils._reports.summary import ranking, restoration, summary
from ..plugin_utils._roles.driver import RoleAction, RoleDriver, check, sealed, stats
from ..plugin_utils._roles.findings import Refusal, TaskFailure
from ..plugin_utils._roles.names import variable_names
from ..plugin_utils._variables import is_true, plain

_PREPARED = "__portkeeper_prepared"
_WRITTEN = "__portkeeper_written"
# Ansible takes seconds to pass on many thousands of items. The IDs are always whole.
_MOST_PASSED_ON = 1000
_APPROVAL = ("approved", "approved_for")


def prepare(driver: RoleDriver) -> Json:
    """Refuse mistakes in the variables, and settle the options and the reports' paths before anything is deleted."""
    check(driver)
    is_survey = is_true(driver.task.args["is_survey"])
    names = {name.removeprefix("cleanup_") for name in variable_names("cleanup") if name.startswith("cleanup_")}
    given = driver.host.given(names.difference(_APPROVAL), "cleanup_")
    given |= {f"shared_{name}": value for name, value in driver.host.given(["deployment"]).items()}
    try:
        files = checked_paths(given, is_survey=is_survey)
        undo = undo_path(given, files, datetime.now(timezone.utc))
    except ValueError as cause:
        raise Refusal(str(cause)) from None
    return {"options": module_options(given, is_survey=is_survey), "files": files, "undo": undo, "is_survey": is_survey}


def apply(driver: RoleDriver) -> Json:
    """Run orphan_port_cleanup, and return its result."""
    prepared = driver.task.variables[_PREPARED]
    approval = driver.host.given(_APPROVAL, "cleanup_")
    if "approved" in approval:
        # Defined but empty or null, it must never pass for not given.
        approval["approved"] = approval["approved"] or []
    quotas = bool(prepared["files"].keys() & {"report", "json"}) and not spans_projects(prepared["options"])
    options = {**driver.connection(), **prepared["options"], **approval, "quotas": quotas, "undo": prepared["undo"]}
    result = driver.as_spelt(driver.run(orphan_port_cleanup, options))
    driver.hand_on(result | {"warnings": [one for one in driver.module_warnings if isinstance(one, str)]})
    if prepared["is_survey"]:
        # It is no preview of a run, so it has no change to predict.
        result = {key: value for key, value in result.items() if key != "diff"} | {"changed": False}
    return result | sealed({key: result[key] for key in LISTS if key in result})


def write_reports(driver: RoleDriver) -> Json:
    """Write the reports, in check mode too, and return what `report` is to print. A task that fails passes nothing on.

    Later jobs are told also of a failure, so that they never take an earlier job's plan for this one's.
    """
    task = driver.task
    prepared = task.variables[_PREPARED]
    result = driver.handed_on("__portkeeper_cleanup") if "options" in prepared else {}
    deleted = result.get("deleted", [])
    passed_on = stats(
        deleted=deleted[:_MOST_PASSED_ON],
        deleted_ids=[item["id"] for item in deleted],
        noticed=result.get("noticed", [])[:_MOST_PASSED_ON],
        errors=result.get("errors", []),
        summary=result.get("summary", {}),
    )
    if "summary" not in result:
        return passed_on
    now = datetime.now(timezone.utc)
    data = document(result, plain(prepared["options"]), result["warnings"], now, check_mode=task.check_mode)
    written, problems = [], []
    for name, path in prepared["files"].items():
        try:
            write(name, path, data)
            written.append(f"Written: {path}")
        except ValueError as cause:
            problems.append(str(cause))
    if undo := data.get("undo"):
        variables = shlex.quote(json.dumps({"portkeeper_restore_from": undo}))
        written.append(f"Written: {undo}\nTo undo: ansible-playbook portkeeper.openstack.restore -e {variables}")
    facts = {"ansible_facts": {"portkeeper_result_messages": messages(data)}} if "grace" in data["options"] else {}
    # AWX discards the page, so there the log is all that an approver reads.
    has_page = prepared["is_survey"] and "awx_job_id" not in task.variables
    texts = [ranking(data) if has_page else summary(data), "\n".join(written)]
    return passed_on | facts | {"texts": texts, "problems": problems}


def report(driver: RoleDriver) -> None:
    """Print the outcome, and fail if a report was not written."""
    written = driver.task.variables[_WRITTEN]
    driver.show(written.get("texts", ()))
    if problems := written.get("problems"):
        raise TaskFailure("a report was not written", bulleted(problems))


def restore(driver: RoleDriver) -> Json:
    """Run orphan_restore, print what came of it, and return its result."""
    options = driver.host.given(["from", "ids"], "restore_")
    if "ids" in options and options["ids"] is None:
        options["ids"] = ""  # which the module refuses, where null would bring back everything
    source = options.get("from")
    if isinstance(source, str) and source.strip() and not source.lstrip().startswith(("[", "{", "~")):
        options["from"] = str(Path(source.strip()).absolute())
    result = driver.as_spelt(driver.run(orphan_restore, driver.connection() | options))
    driver.show([restoration(result, check_mode=driver.task.check_mode)] if "restored" in result else [])
    return result


class ActionModule(RoleAction):
    steps = (check, prepare, apply, write_reports, report, restore)
