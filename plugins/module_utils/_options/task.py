"""The options of instance_with_ports, and how they become a Request without asking the cloud anything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._base.words import MAX_NAMED, did_you_mean, some
from .._kinds.port.options import MANAGED_PORTS
from .._kinds.port.record import PortSpec
from .._kinds.registry import publishing_kinds, shared_kinds
from .._kinds.security_group.options import MANAGED_SECURITY_GROUPS
from .._kinds.server.record import REBUILD, REPLACE
from .._model.approval import BY_NAME
from .._model.marks import DEFAULT_DEPLOYMENT, MAX_DEPLOYMENT_LENGTH, Mark
from .._planning.request import InstanceSpec, Request
from .._schema.option import Option, Options, declare
from .._schema.sections import repeated
from .._schema.values import boolean, choice, duration, integer, positive_duration, texts
from .connection import WAIT
from .guards import GUARD_OPTIONS, read_guards
from .instances import DECLARED_INSTANCES, DEFAULTS, INSTANCES, NAME, adopts_all, read_instances
from .limiting import with_only_what_is_used
from .names import MAX_INSTANCES, deployment_name, exact_names
from .settings import ON_DRIFT, PROTECT, SETTINGS
from .teardown import protected_names, read_for_teardown, shared_entries

# Ports, rules and volumes, counted for each instance that has them.
MAX_PARTS = 250_000

_OF_KINDS = [kind.option for kind in shared_kinds() if kind.option]
# Each is parsed, documented, and offered by the provision roles and the JSON Schema.
SHARED = (MANAGED_SECURITY_GROUPS, MANAGED_PORTS, *_OF_KINDS)
SHARED_OPTIONS = declare(*SHARED)
PROTECTABLE = tuple(option.name for option in SHARED if option.takes_protect)

DEPLOYMENT = Option(
    "deployment",
    deployment_name,
    f"The ownership scope within the project. Up to {MAX_DEPLOYMENT_LENGTH} characters, without space, slash or comma.",
    default=DEFAULT_DEPLOYMENT,
    refuses_blank=True,
)
_STATE = Option(
    "state",
    choice("present", "absent", "released"),
    """V(absent) needs only O(deployment) and the names. Of an instance it also reads C(protect), C(keep),
    C(moved_from), and what is declared as borrowed.

    V(released) chooses instances in the same way, takes our marks off, and gives back the descriptions that they
    replaced. It deletes nothing. Managed groups go with the last instance, and all else that is shared with O(prune),
    or when the task declares it.""",
    default="present",
    refuses_blank=True,
)
_PRUNE_EXCEPT = Option(
    "prune_except",
    texts,
    "The exact names of instances that O(prune) leaves alone, although they are not listed.",
    since="1.1.0",
)
_BATCH = Option(
    "batch",
    texts,
    """The exact names that this call acts on, when several calls share one declaration and one O(approved_plan). An
    empty list is none.

    With O(state=present), such a call prunes nothing. With O(state=absent) and O(prune), it removes what the deployment
    shares only if no instance remains.""",
    blank_means=(),
    since="1.1.0",
)
_LIMIT_SHARED = Option(
    "limit_shared",
    boolean,
    """Whether to make and change only those shared things that the task's instances use. What those only refer to is
    made if it is missing, and not changed. Nothing shared is pruned. By default it is V(true) if O(limit) leaves an
    instance out.""",
    since="2.0.0",
)
# Each of these is the field of the Request that has its name.
_FIELDS = declare(
    Option(
        "prune",
        boolean,
        """Also remove the deployment's instances that are not listed, and what it shares and is not, where that list is
        given. This happens last, and only if all else succeeded. If an instance is to go, the task waits for boots
        whatever O(wait) is. It needs an explicit O(deployment).

        Without O(max_deletions) or O(approved_plan), it is refused if it would destroy two or more instances that are
        half or more of the deployment. It is refused in a task that declares other instances of the deployment for
        another host or loop item.

        With O(state=absent), remove the whole deployment. O(name) and O(instances) must then be left out.""",
        default=False,
    ),
    Option(
        "expired",
        boolean,
        """With O(state=absent), remove only the instances whose lease has ended by the cloud's clock. See
        O(expires_in). It needs an explicit O(deployment). O(name) or O(instances) narrows it further.""",
        default=False,
    ),
    Option(
        "on_failure",
        choice(
            rollback="Remove what this run made for each failed instance.",
            rollback_all="Remove all that this run made.",
            keep="Leave a failed server and what it owns, for debugging.",
        ),
        "What becomes of this run's work when an instance fails. A server that was there before always stays.",
        default="rollback",
    ),
    Option(
        "rollback_timeout",
        positive_duration,
        "How long a rollback may take, as a duration. It does not count against O(timeout).",
        default="5m",
    ),
    Option(
        "rebuild",
        exact_names,
        """The exact names of instances to rebuild in this run, with or without drift. Each loses its root disk. The
        guards and an approved plan hold as for O(on_drift=rebuild), and drift that such a step applies is applied.""",
        since="2.0.0",
    ),
    Option(
        "replace",
        exact_names,
        """As O(rebuild), for a new server on the same ports and volumes. It keeps a boot volume, unless O(rebuild)
        names it too.""",
        since="2.0.0",
    ),
    Option(
        "batch_size",
        integer(1, MAX_INSTANCES),
        "How many servers are resized, rebuilt or replaced at a time. A failure leaves the rest untouched.",
        default=1,
        since="1.1.0",
    ),
    Option(
        "drain_time",
        duration,
        """How long an instance's members get no new clients before its server is resized, rebuilt, replaced, stopped or
        deleted, and before one is removed, as a duration.""",
        default="10s",
        since="2.0.0",
    ),
    Option(
        "health_timeout",
        duration,
        """How long the members of a server that runs again have to pass their health check, as a duration. The next
        batch waits for that. V(0) does not wait, for a server that only a later task makes serve.""",
        default="5m",
        since="2.0.0",
    ),
    Option(
        "plan_unresolved",
        boolean,
        """In check mode, go on past names that do not exist yet, such as a network that an earlier task would create,
        and return them in RV(unresolved). A real run ignores this.""",
        default=False,
    ),
)
OPTIONS = {
    **declare(DEPLOYMENT, _STATE, NAME),
    **SETTINGS,
    **declare(INSTANCES, DEFAULTS, DECLARED_INSTANCES),
    **SHARED_OPTIONS,
    **_FIELDS,
    **declare(_PRUNE_EXCEPT, _BATCH, _LIMIT_SHARED),
    **GUARD_OPTIONS,
}


def parse(options: Options) -> Request:
    state, mark = options.read(_STATE) or "", Mark(options.read(DEPLOYMENT) or "")
    present, guards = state == "present", read_guards(options)
    protectable = [entry for key in PROTECTABLE for entry in shared_entries(options.values.get(key))]
    if present:
        instances = read_instances(options, mark)
        elsewhere = (name for names, _ in options.read(DECLARED_INSTANCES) or () for name in names)
        guards = replace(guards, vetoes=dict.fromkeys(elsewhere, InstanceSpec("")))
    else:
        instances, guards = read_for_teardown(options, mark, guards, protectable)
    beyond_groups = (option.name for option in SHARED if option is not MANAGED_SECURITY_GROUPS)
    shared = {option.name: option.read_specs(options, mark) for option in SHARED if present}
    ports, listed_ports = _managed_ports(options, mark, shared)
    request = Request(
        mark=mark,
        state=state,
        instances=instances,
        declared=frozenset(instance.name for instance in instances or ()),
        spared=_spared(options, mark, instances or (), present=present),
        adopts_all=present and adopts_all(options, instances),
        single=options.given("name"),
        names_shared=state == "released" and any(map(options.given, beyond_groups)),
        managed_groups=shared.pop(MANAGED_SECURITY_GROUPS.name, None),
        managed_ports=ports,
        listed_ports=listed_ports,
        shared={name: specs for name, specs in shared.items() if specs is not None},
        on_drift=Options(options.values).read(ON_DRIFT) or "",
        **options.read_all(_FIELDS | declare(WAIT)),
    )
    _check_scope(options, request)
    _check_size(options, request)
    for kind in publishing_kinds():
        for cause in kind.conflicts([entry for owner in request.publishers for entry in kind.entries(owner)]):
            options.complain(kind.option.name, cause)
    # What prune and expired act on is known only to the cloud.
    if not (request.prune or (request.expired and instances is None) or options.problems):
        options.problems += guards.unmatched_patterns(request.declared)
    request = replace(
        request,
        instances=instances and tuple(item for item in instances if guards.allows(item.name)),
        guards=replace(
            guards,
            protect=Options(options.values).read(PROTECT),
            protected_shared=protected_names(protectable),
            blanks=tuple(options.blanks),
        ),
    )
    _check_steps_by_name(options, request)
    leaves_out = len(request.names) < len(request.declared)
    if present and (options.read(_LIMIT_SHARED) if options.given("limit_shared") else leaves_out):
        request = with_only_what_is_used(request)
    batch = options.read(_BATCH)
    return request if batch is None else request.narrowed_to(frozenset(batch))


def _managed_ports(
    options: Options, mark: Mark, shared: dict[str, Any]
) -> tuple[tuple[PortSpec, ...] | None, frozenset[str]]:
    """Take them out of `shared`. Return them with the ports of the shared kinds, and whose lists are given."""
    lists = {"": shared.pop(MANAGED_PORTS.name, None)}
    for kind in shared_kinds():
        if kind.option and (specs := shared.get(kind.option.name)) is not None:
            lists[kind.record.kind] = kind.ports(specs, mark)
    ports = tuple(port for listed in lists.values() for port in listed or ())
    for port in (port for port in ports if port.part_of and port.name in {other.name for other in lists[""] or ()}):
        options.complain(MANAGED_PORTS.name, f"{port.name!r} is the name of the port of {port.ref}")
    return ports or lists[""], frozenset(key for key, listed in lists.items() if listed is not None)


def _spared(options: Options, mark: Mark, instances: Sequence[InstanceSpec], *, present: bool) -> frozenset[str]:
    sources = [spec.moved_from for spec in instances if spec.moved_from]
    for source in repeated(sources):
        options.complain("moved_from", f"{source.deployment}/{source.instance} can become only one instance")
    if options.given("prune_except") and not present:
        options.complain("prune_except", "needs state: present")
    excepted = frozenset(options.read(_PRUNE_EXCEPT) or ())
    return excepted.union(source.instance or "" for source in sources if source.shared == mark)


def _check_size(options: Options, request: Request) -> None:
    parts = sum(len(group.rules or ()) for group in request.managed_groups or ())
    for instance in request.instances or ():
        parts += len(instance.security_group_rules or ()) + len(instance.all_volumes)
        parts += sum(1 + len(port.subports or ()) for port in instance.ports)
    if parts > MAX_PARTS:
        cause = f"have {parts} ports, rules and volumes in all, and the limit for one task is {MAX_PARTS}"
        options.complain("instances", f"{cause}; put the rules that they share in a managed group")


def _check_steps_by_name(options: Options, request: Request) -> None:
    approved = request.guards.approval.actions if request.guards.approval else ()
    for step, names in ((REBUILD, request.rebuild), (REPLACE, request.replace)):
        if names and request.state != "present":
            options.complain(step, "needs state: present")
        for name in [] if options.problems else sorted(names)[:MAX_NAMED]:
            if name not in request.declared:
                options.complain(step, f"{name!r} is not declared{did_you_mean(name, request.declared)}")
            elif not request.guards.allows(name):
                options.complain(step, f"limit leaves {name} out")
        # Less work than was approved is fine, but not by a slip.
        asked = [action["instance"] for action in approved if step in action.get("after", {}).get(BY_NAME, ())]
        if asked and not options.given(step):
            advice = f"give {step}: [{some(asked)}] again, or {step}: [] to do without"
            options.complain("approved_plan", f"it was made with {step}, and this run lacks that; {advice}")


def _check_scope(options: Options, request: Request) -> None:
    """No slip in a variable may turn into "all of them"."""
    options.refuse_blank("name")
    mentioned = [key for key in ("name", "instances") if options.values.get(key) is not None]
    for key in ("prune", "expired"):
        if getattr(request, key) and not options.given("deployment"):
            options.complain(key, "needs an explicit deployment")
    if request.expired and (request.prune or request.state != "absent"):
        options.complain("expired", "needs state: absent, and cannot be combined with prune")
    if request.state != "present":
        verb = "removes" if request.state == "absent" else "releases"
        options.refuse_blank("instances")
        if request.prune and mentioned:
            options.complain(
                "prune", f"with state: {request.state} it {verb} the whole deployment, so leave out {mentioned[0]}"
            )
        elif not (mentioned or request.prune or request.expired):
            options.complain("name", f"give this or instances; prune: true {verb} the whole deployment")
    elif request.prune and mentioned and not request.instances:
        options.complain("prune", "needs at least one instance; state: absent removes the whole deployment")
    elif request.instances is None and not any(map(options.given, SHARED_OPTIONS)):
        options.complain("name", "give this or instances")
