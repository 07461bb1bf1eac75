"""The options of instance_with_ports, and how they become a Request without asking the cloud anything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._kinds.port.options import MANAGED_PORTS
from .._kinds.registry import shared_kinds
from .._kinds.security_group.options import MANAGED_SECURITY_GROUPS
from .._model.marks import DEFAULT_DEPLOYMENT, MAX_DEPLOYMENT_LENGTH, Mark
from .._planning.request import InstanceSpec, Request
from .._schema.option import Option, Options, declare
from .._schema.sections import repeated
from .._schema.values import boolean, choice, integer, positive_duration, texts
from .connection import WAIT
from .guards import GUARD_OPTIONS, read_guards
from .instances import DECLARED_INSTANCES, DEFAULTS, INSTANCES, NAME, adopts_all, read_instances
from .names import MAX_INSTANCES, deployment_name
from .settings import PROTECT, SETTINGS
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
        "on_drift",
        choice(
            fail="An error before any write.",
            warn="A warning. The rest of the declaration is applied.",
            resize="Apply a flavor, which restarts the server, and grow volumes.",
            rebuild="Apply an image, key pair or user data. The root disk is lost.",
            replace="Apply a zone, server group, hints or config drive, by a new server on the same ports and volumes.",
        ),
        """What becomes of a difference that no edit can remove. Each of the last three includes those before it, and
        the run takes the gentlest that does the job. Drift that the chosen one cannot apply is an error before any
        write. A rebuild and a replacement count against O(max_deletions), and O(protect) refuses them.""",
        default="fail",
    ),
    Option(
        "batch_size",
        integer(1, MAX_INSTANCES),
        "How many servers are resized, rebuilt or replaced at a time. A failure leaves the rest untouched.",
        default=1,
        since="1.1.0",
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
    **declare(_PRUNE_EXCEPT, _BATCH),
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
        managed_ports=shared.pop(MANAGED_PORTS.name, None),
        shared={name: specs for name, specs in shared.items() if specs is not None},
        **options.read_all(_FIELDS | declare(WAIT)),
    )
    _check_scope(options, request)
    _check_size(options, request)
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
    batch = options.read(_BATCH)
    return request if batch is None else request.narrowed_to(frozenset(batch))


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
