"""The options of an instance. They stand in its entry, in `defaults`, or in the task itself."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._kinds.floating_ip.options import INSTANCE_FLOATING_IP
from .._kinds.port.options import PORTS
from .._kinds.registry import publishing_kinds
from .._kinds.security_group.options import SECURITY_GROUP_OPTIONS
from .._kinds.server.options import SERVER_OPTIONS
from .._kinds.volume.options import VOLUME_OPTIONS
from .._planning.request import ADOPT_ALL, NO_LEASE
from .._schema.common import ignore_changes
from .._schema.option import Option, Options, declare
from .._schema.sections import Parsed, Section
from .._schema.values import Value, boolean, choice, positive_duration, resource_id, texts, with_unit, word
from .names import deployment_name, instance_name

MAX_LEASE_DAYS = 3650


class MovedFrom(NamedTuple):
    """What an instance was called. What is left out is as it is now."""

    deployment: str | None = None
    name: str | None = None


def _moved_from(options: Options, parsed: Parsed) -> MovedFrom:
    if not any(map(options.given, MovedFrom._fields)):
        options.complain("name", "give this, deployment or both")
    return MovedFrom(**parsed)


def _adopt(value: Any) -> bool | str:
    try:
        return ADOPT_ALL if word(value) == ADOPT_ALL else boolean(value)
    except ValueError:
        raise ValueError(f"must be true or false, or {ADOPT_ALL}, not {value!r}") from None


def _lease(value: Any) -> float:
    if word(value) in {"never", "false"}:
        return NO_LEASE
    if (seconds := positive_duration(value)) > MAX_LEASE_DAYS * 86400:
        raise ValueError(f"is beyond the limit of {MAX_LEASE_DAYS}d; give never for no lease")
    return seconds


_OF_MOVED_FROM = declare(
    Option("deployment", deployment_name, "By default this one.", refuses_blank=True),
    Option("name", instance_name, "By default this one.", refuses_blank=True),
)
MOVED_FROM = Option(
    "moved_from",
    Section(_OF_MOVED_FROM, _moved_from, shorthand="name"),
    """What the instance was called until now. All that it owns is marked anew, in place, and the names that were made
    of the old one follow.

    O(prune) spares the old name. Once the move is done, the option does nothing. It is an error if neither name
    exists.""",
    since="1.1.0",
)
ADOPT = Option(
    "adopt",
    Value(_adopt, name="bool", also=(ADOPT_ALL,)),
    """V(true) takes over the one unmarked server of this name, without rebooting it or changing an address. Its ports
    that match declared ones become ours, as do their floating IPs where C(network) is declared. The mark replaces their
    description, which is kept in tags. RV(actions) lists them.

    V(all) also takes the declared trunks and volumes, and what is shared in Neutron, by C(id) or by their name in the
    cloud. A group whose rules differ is refused.

    An adopted volume or floating IP is kept unless it says otherwise.""",
    default=False,
)
PROTECT = Option(
    "protect",
    boolean,
    """With V(true), removing, pruning, rebuilding or replacing the instance fails before any write, and O(expired)
    skips it with a warning. It blocks neither a rollback, nor the clearing of a server that never ran.

    It guards the instance's ports, addresses and volumes too, also after someone has deleted the server. The task's own
    is the default of the managed ports, groups, networks and routers that it declares.

    It is stored in the cloud, and a removal obeys it even if it is only declared. V(false) in a provision lifts it, and
    O(unprotect) overrides it for one run.""",
    refuses_blank=True,
    since="1.1.0",
)
ON_DRIFT = Option(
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
    write. A rebuild and a replacement count against O(max_deletions), and O(protect) refuses them.

    The task's own also holds for what the deployment shares.""",
    default="fail",
)
SETTINGS = declare(
    *SERVER_OPTIONS.values(),
    PORTS,
    INSTANCE_FLOATING_IP,
    *SECURITY_GROUP_OPTIONS.values(),
    *VOLUME_OPTIONS.values(),
    Option("groups", texts, "The inventory groups that the instance is in."),
    Option(
        "expires_in",
        with_unit(Value(_lease, also=(False,)), below=300),
        """A lease, as a duration from now. Each run renews it, and so reports a change. V(never) removes it. Nothing
        happens when it ends, until a task with O(expired=true) runs. A number below 300 needs its unit.""",
    ),
    *(kind.option for kind in publishing_kinds()),
    ADOPT,
    Option(
        "id",
        resource_id,
        "The ID of the server for O(adopt=all) to take, where its name is not unique or not the instance's.",
        since="1.1.0",
    ),
    MOVED_FROM,
    PROTECT,
    ON_DRIFT,
    ignore_changes(
        """Options that are set when the server, its port or its group is made, and afterwards are neither changed nor
        drift. V(security_groups) holds for all of the instance's ports.

        With V(boot_volume) or V(volumes), a volume that is missing is still made, and C(keep) is still stored.
        V(root_disk) accepts the disk that a failed rebuild has left.""",
        *("image", "flavor", "key_name", "user_data", "config_drive", "availability_zone", "server_group"),
        *("scheduler_hints", "description", "metadata", "tags", "groups", "security_groups", "security_group_rules"),
        *("boot_volume", "volumes", "power_state", "root_disk"),
    ),
)
