# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the cleanup role. It is private, and has no module."""

from __future__ import annotations

from datetime import datetime, timezone

from ..module_utils._base.errors import bulleted
from ..modules import orphan_port_cleanup
from ..plugin_utils._ansible import Json
from ..plugin_utils._reports.document import document
from ..plugin_utils._reports.files import checked_paths, write
from ..plugin_utils._reports.options import module_options, spans_projects
from ..plugin_utils._reports.summary import summary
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
    except ValueError as cause:
        raise Refusal(str(cause)) from None
    return {"options": module_options(given, is_survey=is_survey), "files": files}


def apply(driver: RoleDriver) -> Json:
    """Run orphan_port_cleanup, and return its result."""
    prepared = driver.task.variables[_PREPARED]
    approval = driver.host.given(_APPROVAL, "cleanup_")
    if "approved" in approval:
        # Defined but empty or null, it must never pass for not given.
        approval["approved"] = approval["approved"] or []
    quotas = bool(prepared["files"].keys() & {"report", "json"}) and not spans_projects(prepared["options"])
    options = {**driver.connection(), **prepared["options"], **approval, "quotas": quotas}
    return driver.run(orphan_port_cleanup, options)


def report(driver: RoleDriver) -> None:
    """Print the summary and write the reports. In check mode too, since a review needs them."""
    task = driver.task
    # As an argument, the result would be templated value by value, which is slow for a large cloud.
    result, prepared = task.variables["__portkeeper_cleanup"], task.variables[_PREPARED]
    now = datetime.now(timezone.utc)
    data = document(result, prepared["options"], task.args["warnings"], now, check_mode=task.check_mode)
    written, problems = [], []
    for name, path in prepared["files"].items():
        try:
            write(name, path, data)
            written.append(f"Written: {path}")
        except ValueError as cause:
            problems.append(str(cause))
    driver.show((summary(data), "\n".join(written)))
    if problems:
        raise TaskFailure("a report was not written", bulleted(problems))


class ActionModule(RoleAction):
    steps = (check, prepare, apply, report)
