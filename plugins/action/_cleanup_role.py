# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles cleanup and restore. It is private, and has no module."""

from __future__ import annotations

import json
import shlex
from datetime import datetime, timezone
from pathlib import Path

from ..module_utils._base.errors import bulleted
from ..modules import orphan_port_cleanup, orphan_restore
from ..plugin_utils._ansible import Json
from ..plugin_utils._reports.document import document
from ..plugin_utils._reports.files import checked_paths, undo_path, write
from ..plugin_utils._reports.messages import messages
from ..plugin_utils._reports.options import module_options, spans_projects
from ..plugin_utils._reports.summary import restoration, summary
from ..plugin_utils._roles.driver import RoleAction, RoleDriver, check
from ..plugin_utils._roles.findings import Refusal, TaskFailure
from ..plugin_utils._roles.names import variable_names
from ..plugin_utils._variables import is_true

_PREPARED = "__portkeeper_prepared"
_APPROVAL = ("approved", "approved_for")


def prepare(driver: RoleDriver) -> Json:
    """Settle the module's options and the reports' paths, before anything is deleted."""
    is_survey = is_true(driver.task.args["is_survey"])
    names = {name.removeprefix("cleanup_") for name in variable_names("cleanup") if name.startswith("cleanup_")}
    given = driver.host.given(names.difference(_APPROVAL), "cleanup_")
    given |= {f"shared_{name}": value for name, value in driver.host.given(["deployment"]).items()}
    try:
        files = checked_paths(given, is_survey=is_survey)
        undo = undo_path(given, files, datetime.now(timezone.utc))
    except ValueError as cause:
        raise Refusal(str(cause)) from None
    return {"options": module_options(given, is_survey=is_survey), "files": files, "undo": undo}


def apply(driver: RoleDriver) -> Json:
    """Run orphan_port_cleanup, and return its result."""
    prepared = driver.task.variables[_PREPARED]
    approval = driver.host.given(_APPROVAL, "cleanup_")
    if "approved" in approval:
        # Defined but empty or null, it must never pass for not given.
        approval["approved"] = approval["approved"] or []
    quotas = bool(prepared["files"].keys() & {"report", "json"}) and not spans_projects(prepared["options"])
    options = {**driver.connection(), **prepared["options"], **approval, "quotas": quotas, "undo": prepared["undo"]}
    return driver.run(orphan_port_cleanup, options)


def _document(driver: RoleDriver) -> Json:
    task = driver.task
    # As an argument, the result would be templated value by value, which is slow for a large cloud.
    result, options = task.variables["__portkeeper_cleanup"], task.variables[_PREPARED]["options"]
    now = datetime.now(timezone.utc)
    return document(result, options, task.args.get("warnings", ()), now, check_mode=task.check_mode)


def write_messages(driver: RoleDriver) -> Json:
    """Set the fact with each project's message. It has a task of its own, since one that fails sets none."""
    return {"ansible_facts": {"portkeeper_result_messages": messages(_document(driver))}}


def report(driver: RoleDriver) -> None:
    """Print the summary and write the reports. In check mode too, since a review needs them."""
    data, prepared = _document(driver), driver.task.variables[_PREPARED]
    written, problems = [], []
    for name, path in prepared["files"].items():
        try:
            write(name, path, data)
            written.append(f"Written: {path}")
        except ValueError as cause:
            problems.append(str(cause))
    if undo := data.get("undo"):
        command = "ansible-playbook portkeeper.openstack.restore -e " + shlex.quote(
            json.dumps({"portkeeper_restore_from": undo})
        )
        written.append(f"Written: {undo}\nTo undo: {command}")
    driver.show((summary(data), "\n".join(written)))
    if problems:
        raise TaskFailure("a report was not written", bulleted(problems))


def restore(driver: RoleDriver) -> Json:
    """Run orphan_restore, print what came of it, and return its result."""
    options = driver.host.given(["from", "ids"], "restore_")
    if "ids" in options and options["ids"] is None:
        options["ids"] = ""  # which the module refuses, where null would bring back everything
    source = options.get("from")
    if isinstance(source, str) and source.strip() and not source.lstrip().startswith(("[", "{", "~")):
        options["from"] = str(Path(source.strip()).absolute())
    result = driver.run(orphan_restore, driver.connection() | options)
    driver.show([restoration(result, check_mode=driver.task.check_mode)] if "restored" in result else [])
    return result


class ActionModule(RoleAction):
    steps = (check, prepare, apply, write_messages, report, restore)
