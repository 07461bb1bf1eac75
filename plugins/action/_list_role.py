# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of the roles provision, teardown and release. It is private."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from ..module_utils._report.plan_text import cleanup_text
from ..module_utils._schema.values import choice
from ..modules import instance_with_ports
from ..plugin_utils._ansible import Json
from ..plugin_utils._roles.driver import RoleAction, RoleDriver, sealed, stats
from ..plugin_utils._roles.findings import Refusal, TaskFailure
from ..plugin_utils._roles.leftovers import cleanup_options
from ..plugin_utils._roles.list_form import instances_to_clean, module_options, provision_options_of
from ..plugin_utils._roles.names import refuse_oversized
from ..plugin_utils._roles.plan_files import PLAN_FILE_NEEDS_CHECK, plan_file_of, read_approved, save_plan
from ..plugin_utils._roles.vetoes import deployment_vetoes
from ..plugin_utils._running.mutual_pruning import unless_runs_conflict
from ..plugin_utils._running.start import FOLLOWED
from ..plugin_utils._variables import BadVariable, is_false

# What the roles register the step clean_up as.
_CLEANED = "__portkeeper_cleaned"


def _checked_options(driver: RoleDriver) -> Json:
    """Refuse mistakes in the variables, empty the file of the plan to come, and return the module's own options."""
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
    if driver.role == "provision":
        with driver.findings.catching():
            choose_address(driver)
    driver.refuse_errors()
    return module_options(driver.role, host) | ({} if approved is None else {"approved_plan": approved})


def choose_address(driver: RoleDriver) -> Json:
    """Name the address that the added hosts get, or None if none are added."""
    if is_false(driver.host.get("add_hosts")):
        return {"address": None}
    return {"address": driver.host.get("host_address", choice("access_ip", "primary_ip")) or "access_ip"}


def apply(driver: RoleDriver) -> Json:
    """Run instance_with_ports, and return its result. A failure in the module's words is left for `report` to raise."""
    try:
        own, connection = _checked_options(driver), driver.connection()
    except BadVariable as cause:
        return {"refused": True, "msg": str(cause)}
    except Refusal as refusal:
        return {"refused": True, "msg": refusal.message}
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
        result = sealed(result) | {"ansible_stats": cleaned["ansible_stats"], "is_last_task": True}
    else:
        driver.hand_on(result)
    result.pop(FOLLOWED, None)
    if driver.role == "provision" and driver.task.play.ends_the_run:
        result["has_no_later_play"] = True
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
    with suppress(BadVariable, Refusal):
        if result.get("refused"):
            refuse_oversized(driver.host.raw)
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
    result, cleanup = driver.task.variables["portkeeper_result"], driver.task.variables[_CLEANED]
    parts = _texts(driver, result, cleanup)
    errors = [result.get("msg"), cleanup.get("msg") and f"The cleanup failed: {cleanup['msg']}"]
    is_sound_plan = driver.task.check_mode and not (result.get("failed") or result.get("msg"))
    if is_sound_plan and (plan_file := plan_file_of(driver.host)):
        try:
            save_plan(plan_file, result["plan"])
            parts.append(f"The plan is saved in {plan_file}")
        except ValueError as cause:
            errors.append(str(cause))
    first, *others = [*filter(None, errors)] or [None]
    driver.show((*parts, *others))
    # A failure without `refused` is not in the module's words, and Ansible has failed the host with it already.
    if first and ("refused" in result or not result.get("msg")):
        raise TaskFailure("the run did not succeed", first)


class ActionModule(RoleAction):
    steps = (apply, choose_address, clean_up, report)
