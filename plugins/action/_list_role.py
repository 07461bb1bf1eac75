# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles provision, teardown and release. It is private."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from ..module_utils._report.plan_text import cleanup_text
from ..module_utils._schema.values import choice
from ..modules import instance_with_ports
from ..plugin_utils._ansible import Json
from ..plugin_utils._roles.driver import RoleAction, RoleDriver, stats
from ..plugin_utils._roles.findings import TaskFailure
from ..plugin_utils._roles.leftovers import cleanup_options
from ..plugin_utils._roles.list_form import instances_to_clean, module_options, provision_options_of
from ..plugin_utils._roles.plan_files import PLAN_FILE_NEEDS_CHECK, plan_file_of, read_approved, save_plan
from ..plugin_utils._roles.vetoes import deployment_vetoes
from ..plugin_utils._running.mutual_pruning import unless_runs_conflict
from ..plugin_utils._running.start import FOLLOWED
from ..plugin_utils._variables import BadVariable, is_false

# What the roles register the steps check and clean_up as.
_CHECKED = "__portkeeper_checked"
_CLEANED = "__portkeeper_cleaned"


def check(driver: RoleDriver) -> Json:
    """Refuse mistakes in the variables, read the approved plan, and empty the file of the plan to come."""
    host, check_mode, approved = driver.host, driver.task.check_mode, None
    driver.check_variables()
    plan_file = plan_file_of(host)
    with driver.findings.catching():
        approved = read_approved(host.get("approved_plan"))
        # So that an older plan is never taken for that of a check that fails.
        save_plan(plan_file if check_mode else "", {})
    if plan_file and not (check_mode or host.has("approved_plan")):
        driver.findings.errors.add(None, PLAN_FILE_NEEDS_CHECK)
    if driver.role == "teardown":
        with driver.findings.catching():
            deployment_vetoes(host)
    address = None
    if driver.role == "provision" and not is_false(host.get("add_hosts")):
        with driver.findings.catching():
            address = host.get("host_address", choice("access_ip", "primary_ip")) or "access_ip"
    driver.refuse_errors()
    return {
        "approved_plan": approved,
        "plan_file": plan_file if check_mode else "",
        "host_address": address,
        "has_later_tasks": not driver.task.play.ends_the_run,
    }


def apply(driver: RoleDriver) -> Json:
    """Run instance_with_ports, and return its result. A failure in the module's words is left for `report` to raise."""
    try:
        own, connection = module_options(driver.role, driver.host), driver.connection()
    except BadVariable as cause:
        return {"refused": True, "msg": str(cause)}
    if (approved := driver.task.variables[_CHECKED]["approved_plan"]) is not None:
        own["approved_plan"] = approved
    options = connection | own
    cleanup = None if driver.role == "release" else partial(_cleanup_options, connection, own)
    run = partial(driver.run, instance_with_ports, options, cleanup=cleanup)
    result = unless_runs_conflict(driver.task, options, provision_options_of, run)
    result.pop("diff", None)
    cleaned = result.get(FOLLOWED)
    if cleaned and driver.role == "provision" and _is_uneventful(result, cleaned) and driver.task.play.is_the_whole_run:
        # Nothing is left for the later tasks but to print this, and each would cost a process.
        cleaned = _clean_up_after(driver, result)
        driver.show(_texts(driver, result, cleaned))
        result |= {"ansible_stats": cleaned["ansible_stats"], "is_last_task": True}
    else:
        driver.hand_on(result)
    result.pop(FOLLOWED, None)
    if "refused" in result:
        result["failed"] = False
        result.pop("exception", None)
    return driver.as_spelt(result)


def _is_uneventful(*results: Json) -> bool:
    return not any(result.get("changed") or result.get("failed") for result in results)


def _texts(driver: RoleDriver, result: Json, cleanup: Json) -> list[str]:
    return [result.get("plan_text", "").strip(), cleanup_text(cleanup, predicted=driver.task.check_mode)]


def _cleanup_options(connection: Json, options: Json, result: Json) -> Json:
    return connection | cleanup_options(options, result, instances_to_clean(options, result))


def clean_up(driver: RoleDriver) -> Json:
    return _clean_up_after(driver, driver.handed_on("portkeeper_result"))


def _clean_up_after(driver: RoleDriver, result: Json) -> Json:
    """Delete what is left without a server, and pass the outcome on to later jobs.

    Also after a run without a change, since a server may have vanished.
    """
    result = result | {"failed": bool(result.get("failed") or result.get("msg"))}
    # A plan that succeeds accounts for every leftover, and may take some back that would look like orphans here.
    is_sound_plan = driver.task.check_mode and not result["failed"]
    cleaned: Json = {}
    # A run that was refused has made nothing, and must delete nothing.
    if not (driver.role == "release" or is_sound_plan or result.get("refused")):
        done = result.get(FOLLOWED)
        options = (
            {} if done else _cleanup_options(driver.connection(), module_options(driver.role, driver.host), result)
        )
        cleaned = driver.clean_up(options, done=done)
    deployment = ""
    with suppress(BadVariable):
        deployment = str(driver.host.get("deployment") or "").strip()
    instances = result.get("instances", [])
    return cleaned | stats(
        deployment=deployment,
        addresses={instance["name"]: instance["access_ip"] for instance in instances if instance["id"]},
        **{key: result.get(key, []) for key in ("instances", "managed_ports", "security_groups", "actions")},
        orphans=cleaned.get("deleted", []),
        plan={} if result["failed"] else result["plan"],
    )


def report(driver: RoleDriver) -> None:
    """Print the outcome, save the plan, and fail if the run did."""
    result, cleanup, checked = map(driver.task.variables.__getitem__, ("portkeeper_result", _CLEANED, _CHECKED))
    parts = _texts(driver, result, cleanup)
    errors = [result.get("msg"), cleanup.get("msg") and f"The cleanup failed: {cleanup['msg']}"]
    if checked["plan_file"] and not (result.get("failed") or result.get("msg")):
        try:
            save_plan(checked["plan_file"], result["plan"])
            parts.append(f"The plan is saved in {checked['plan_file']}")
        except ValueError as cause:
            errors.append(str(cause))
    first, *others = [*filter(None, errors)] or [None]
    driver.show((*parts, *others))
    # A failure without `refused` is not in the module's words, and Ansible has failed the host with it already.
    if first and ("refused" in result or not result.get("msg")):
        raise TaskFailure("the run did not succeed", first)


class ActionModule(RoleAction):
    steps = (check, apply, clean_up, report)
