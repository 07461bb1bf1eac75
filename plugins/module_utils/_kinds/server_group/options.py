"""The options of managed server groups."""

from __future__ import annotations

from ..._schema.common import PLAIN_NAME, SharedOption, shared_list
from ..._schema.option import Option, declare
from ..._schema.reading import Options
from ..._schema.sections import Parsed, Section
from ..._schema.values import choice, integer
from .record import ServerGroupSpec

_POLICY = choice("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
_OPTIONS = declare(
    PLAIN_NAME,
    Option(
        "policy",
        _POLICY.after(lambda value: str(value).replace("_", "-")),
        "Another policy under the same name is drift.",
        required=True,
    ),
    Option("max_server_per_host", integer(1, 10_000), "For V(anti-affinity), how many members a host may have."),
)


def _server_group(options: Options, parsed: Parsed) -> ServerGroupSpec:
    if "max_server_per_host" in parsed and parsed.get("policy") != "anti-affinity":
        options.complain("max_server_per_host", "needs policy: anti-affinity")
    return ServerGroupSpec(parsed.pop("name"), settings=parsed)


MANAGED_SERVER_GROUPS = SharedOption(
    "managed_server_groups",
    shared_list(Section(_OPTIONS, _server_group, shorthand="name")),
    """Server groups for O(server_group). One goes only when it is empty, by O(prune) or by the rollback of the run that
    made it.""",
    noun="server group",
    since="1.1.0",
)
