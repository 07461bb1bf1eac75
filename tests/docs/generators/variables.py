"""The variables of each role: the options of its module that it passes on, and those that it acts on itself."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from plugins.module_utils._options import cleanup, restore, task
from plugins.module_utils._options.connection import CONNECTION_OPTIONS
from plugins.module_utils._options.info import IMPORT_OPTIONS
from plugins.module_utils._options.settings import SETTINGS
from plugins.module_utils._schema.option import Declarations, Option, declare
from plugins.module_utils._schema.values import boolean, choice, path, positive_duration, text

PREFIX = "portkeeper_"


@dataclass(frozen=True)
class Role:
    module: str
    # By name without the prefix.
    variables: Declarations
    # What the names of the module's own options begin with in this role.
    infix: str = ""


def _option(name: str, description: str, **changes: Any) -> Option[Any]:
    """An option of instance_with_ports, with what is different in a role."""
    return replace(task.OPTIONS[name], description=description, **changes)


def _without(declared: Declarations, *names: str) -> list[Option[Any]]:
    return [option for name, option in declared.items() if name not in names]


def _with_infix(infix: str, options: Iterable[Option[Any]]) -> list[Option[Any]]:
    return [replace(option, name=infix + option.name) for option in options]


def _for_each_instance(name: str, *, of_hosts: bool = False) -> Option[Any]:
    whose = f"that has no C({PREFIX}instance_{name})" if of_hosts else "whose entry has none"
    return _option(name, f"The O({name}) of each instance {whose}.", default=None, refuses_blank=False)


_CONNECTION = _without(CONNECTION_OPTIONS, "wait")
_DEPLOYMENT = replace(task.DEPLOYMENT, required=True, default=None)
_HOSTS_DEPLOYMENT = _option(
    "deployment",
    "The ownership scope within the project. A host without it, or with V(false), is no instance.",
    type=replace(task.DEPLOYMENT.type, also=(False,)),
    default=None,
)
_LIMIT = _option(
    "limit",
    """Act only on the instances that match these names or patterns, with their full declarations. V(*) means all. A
    pattern that matches nothing is an error.""",
)
_PLANS = (
    _option(
        "approved_plan",
        """A plan that the run must stay within, as its value or as the path of its file on the controller. Empty text,
        null and an empty file approve nothing.""",
    ),
    Option(
        "plan_file",
        path,
        """The file on the controller to which check mode saves the plan. A new one is its owner's alone. In a real run
        it is an error, unless O(approved_plan) is given.""",
        since="1.1.0",
    ),
)
_PER_INSTANCE = ("adopt", "protect", "ignore_changes")
_RUN_CAP = "Refuse, before any write, a plan that destroys the disks of more than so many instances."
_PLAY_CAP = "Refuse, before any write, a play that destroys the disks of more than so many instances in all."

# In `declare`, a variable takes the place of an earlier one of its name.
_PROVISION = declare(
    _DEPLOYMENT,
    *_without(
        task.OPTIONS, *SETTINGS, "deployment", "state", "name", "declared_instances", "expired", "batch", "limit_shared"
    ),
    task.OPTIONS["on_drift"],
    _option(
        "instances",
        """The instances. An entry is a name, which may hold a range, or a mapping of C(name) and instance options. It
        may be left out when something that is shared is given.""",
    ),
    _option(
        "defaults", "Instance options that the instances have in common, such as C(image), C(flavor) and C(ports)."
    ),
    _option(
        "prune",
        """Whether to remove the deployment's instances that are not listed, and likewise what it shares. The cleanup
        then covers the whole deployment.""",
    ),
    _option("prune_except", task.OPTIONS["prune_except"].description + " Beside prune, empty text is an error."),
    _option("rollback_timeout", "How long a rollback may take, and the cleanup after it, as a duration."),
    _option("plan_unresolved", "Whether check mode goes on past names that do not exist yet."),
    _LIMIT,
    _option(
        "max_deletions",
        f"""{_RUN_CAP} V(unlimited) lifts the cap. With V(default), prune refuses to destroy two or more instances that
        are half or more of the deployment.""",
    ),
    *_PLANS,
    *map(_for_each_instance, _PER_INSTANCE),
    Option("add_hosts", boolean, "Whether to add the instances to the running inventory.", default=True),
    Option(
        "host_address", choice("access_ip", "primary_ip"), "Which address becomes C(ansible_host).", default="access_ip"
    ),
    *CONNECTION_OPTIONS.values(),
)
_PROVISION_HOSTS = declare(
    *_without(_PROVISION, "instances", "limit", "add_hosts"),
    _HOSTS_DEPLOYMENT,
    _option(
        "prune",
        """Whether to remove the deployment's instances that no host of the inventory declares, and likewise what it
        shares. It needs O(max_deletions) or O(approved_plan), since an inventory may lack hosts. It deletes nothing
        unless the play holds all the deployment's hosts, and all have succeeded.""",
    ),
    _option("max_deletions", f"{_PLAY_CAP} V(unlimited) lifts the cap."),
    *(_for_each_instance(name, of_hosts=True) for name in (*_PER_INSTANCE, "on_drift")),
    *(_option(step, f"The hosts or instances that get O({step}) in this run.") for step in ("rebuild", "replace")),
    replace(
        _PROVISION["host_address"],
        type=choice("access_ip", "primary_ip", none="Keeps the host's own."),
    ),
    Option(
        "wait_for_ssh",
        replace(positive_duration, name="raw", also=(True, False)),
        """Whether to wait until Ansible can run a module on the host, or for how long, as a duration. V(true) waits for
        up to V(5m).""",
        default=False,
    ),
)


def _all(description: str) -> Option[bool]:
    return Option("all", boolean, description, default=False)


_TEARDOWN = declare(
    _DEPLOYMENT,
    _option(
        "instances",
        """The instances to remove, as for the provision role. Only their names and vetoes are read. An empty list
        removes nothing. Empty text is an error, unless O(all) removes everything.""",
    ),
    _all(
        """Whether to remove the whole deployment, with all that it shares, whatever is listed. It is ignored beside
        O(expired=true)."""
    ),
    _option(
        "expired",
        "Whether to remove only the instances whose lease has ended. O(instances), if defined, narrows this further.",
        refuses_blank=True,
    ),
    _LIMIT,
    _option("max_deletions", _RUN_CAP, default="unlimited"),
    *_PLANS,
    _option(
        "protect",
        "With V(true), each instance whose entry does not say otherwise counts as protected.",
        refuses_blank=False,
    ),
    task.OPTIONS["unprotect"],
    task.OPTIONS["drain_time"],
    _option("rollback_timeout", "How long the cleanup may take, as a duration."),
    *_CONNECTION,
)
_TEARDOWN_HOSTS = declare(
    *_without(_TEARDOWN, "instances", "limit"),
    _HOSTS_DEPLOYMENT,
    _all(
        """Confirms that all hosts of the play are meant. Without it the role needs C(--limit). If they are all the
        deployment's hosts, an instance that no host declares refuses the run. Managed ports then go too, once no
        instance remains."""
    ),
    replace(_TEARDOWN["expired"], description="Whether to remove only the hosts whose lease has ended."),
    replace(_TEARDOWN["max_deletions"], description=_PLAY_CAP),
    _for_each_instance("protect", of_hosts=True),
)
_RELEASE = declare(
    _DEPLOYMENT,
    _option("instances", "The instances to release, as for the provision role. An empty list is none."),
    _all("Whether to release the whole deployment, with all that it shares, whatever is listed."),
    _LIMIT,
    *_PLANS,
    *_CONNECTION,
)

_OF_CLEANUP = declare(
    *_without(cleanup.OPTIONS, "quotas"),
    replace(
        cleanup.OPTIONS["deployment"],
        description=f"""Examine only what this collection made for this deployment. Empty text is an error, unless
        C({PREFIX}deployment) or O(select) sets the scope.""",
        refuses_blank=False,
    ),
    replace(
        cleanup.OPTIONS["select"],
        description="What to examine in place of this collection's own resources, as a list of selectors.",
        refuses_blank=False,
    ),
    replace(
        cleanup.OPTIONS["projects"],
        description="""The projects to examine in place of the token's, by name or ID. A real run in another project
        needs O(approved) or O(grace).""",
        refuses_blank=False,
    ),
    replace(
        cleanup.OPTIONS["all_projects"],
        description="""Whether to examine every project. A real run then needs O(approved) or O(grace). In the
        playbook C(survey) the default is V(true), unless O(projects) is given.""",
    ),
    Option(
        "report",
        path,
        """A file on the controller to write an HTML report to, in check mode too. A relative path starts where
        C(ansible-playbook) was run. If not given, none is written. The playbook C(survey) writes
        C(portkeeper-survey.html).""",
    ),
    Option(
        "json",
        path,
        "A file on the controller to write the report's data to as JSON, in check mode too.",
        since="1.1.0",
    ),
    Option(
        "metrics",
        path,
        "A file on the controller to write Prometheus metrics to, atomically, in check mode too.",
        since="1.1.0",
    ),
    Option(
        "messages",
        path,
        "A file on the controller to write the message for each project with a notice to, as JSON, in check mode too.",
        since="2.0.0",
    ),
    replace(
        cleanup.OPTIONS["undo"],
        type=replace(text, name="raw", also=(True, False)),
        description="""The undo file, or V(false) for none. If not given, a run with O(select) that deletes something
        writes a new one to C(~/.ansible/portkeeper).""",
    ),
)
_CLEANUP = declare(
    _option(
        "deployment",
        """The deployment that the other roles work on. It limits the cleanup, unless O(cleanup_deployment) or O(select)
        is given. Where it would apply, empty text is an error.""",
        default=None,
        refuses_blank=False,
    ),
    *_with_infix("cleanup_", _OF_CLEANUP.values()),
    *_CONNECTION,
)

_OF_IMPORT = (
    Option(
        "dest",
        path,
        "The file to write, which only its owner can read. A relative path starts where Ansible was started.",
        required=True,
    ),
    *_without(IMPORT_OPTIONS, "deployment"),
    Option("overwrite", boolean, "Whether to replace a file that exists and differs.", default=False),
)
_IMPORT = declare(_DEPLOYMENT, *_with_infix("import_", _OF_IMPORT), *_CONNECTION)

ROLES = {
    "provision": Role("instance_with_ports", _PROVISION),
    "provision_hosts": Role("instance_with_ports", _PROVISION_HOSTS),
    "teardown": Role("instance_with_ports", _TEARDOWN),
    "teardown_hosts": Role("instance_with_ports", _TEARDOWN_HOSTS),
    "release": Role("instance_with_ports", _RELEASE),
    "cleanup": Role("orphan_port_cleanup", _CLEANUP, "cleanup_"),
    "restore": Role(
        "orphan_restore", declare(*_with_infix("restore_", restore.OPTIONS.values()), *_CONNECTION), "restore_"
    ),
    "import": Role("declaration_info", _IMPORT, "import_"),
}
