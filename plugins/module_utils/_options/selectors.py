"""The options of an entry of a cleanup's `select` and `exclude`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .._base.words import glob
from .._cleanup.recognisers.registry import TOOLS
from .._cleanup.selectors import BLOCKED_KINDS, NAMED_KINDS, SWEPT_KINDS, Selector
from .._schema.option import Option, Options, declare
from .._schema.sections import Parsed, Section, SectionList
from .._schema.structures import is_structured, mapping
from .._schema.values import Value, boolean, choice, list_of, text, word


def read_kind(value: Any) -> str:
    kind = re.sub(r"[\s-]", "_", word(value)).removesuffix("s")
    if kind not in SWEPT_KINDS:
        raise ValueError(f"must be one of {', '.join(SWEPT_KINDS)}, or its plural, not {value!r}")
    return kind


def _some(kinds: tuple[str, ...]) -> tuple[str, ...]:
    if not kinds:
        raise ValueError("must not be empty")
    return kinds


def _blocked(value: Any) -> tuple[str, str]:
    named = mapping(value) if is_structured(value) else {}
    if len(named) != 1 or not named.keys() <= {*BLOCKED_KINDS}:
        raise ValueError(f"must be a mapping with one of the keys {', '.join(BLOCKED_KINDS)}, as {{network: ci}}")
    ((kind, reference),) = named.items()
    return kind, text(reference)


def _only_true(value: bool) -> bool:
    if not value:
        raise ValueError("can only be true; leave it out to match either way")
    return True


_NAMED = ", ".join(f"V({kind})" for kind in NAMED_KINDS)
_KEYS = declare(
    Option(
        "made_by",
        choice(*TOOLS).after(lambda value: re.sub(r"[\s-]", "_", text(value))),
        "The tool whose names, descriptions or tags the resource has.",
    ),
    Option(
        "server_gone",
        boolean.then(_only_true),
        """A port that names a server which Nova says does not exist, or a trunk or floating IP on such a port. It can
        only be V(true).""",
    ),
    Option(
        "project_gone",
        boolean.then(_only_true),
        """A port, floating IP, trunk, group, router, interface, subnet or network of a project that Keystone says is
        deleted, and whatever else O(select[].kind) names. It needs O(all_projects) or O(projects), and can only be
        V(true).""",
    ),
    Option(
        "blocking",
        Value(_blocked, name="dict"),
        """What stands in the way of deleting one thing, given as C(network), C(subnet), C(router) or C(security_group)
        with a name or ID. The thing itself is never deleted. It is in RV(kept), with all that still holds it. An
        unmarked floating IP is examined only if its port's server is gone.""",
    ),
    Option(
        "kind",
        list_of(choice(*SWEPT_KINDS).parsed_by(read_kind)).then(_some),
        f"""One kind of resource, or several. Only this examines someone else's {_NAMED}, and a
        real run then needs O(approved) or O(grace).""",
    ),
    Option("name", text.then(glob), "A pattern for the whole name. A floating IP's name is its address."),
    Option("description", text.then(glob), "A pattern for the whole description."),
    Option("tag", text.then(glob), "A pattern for one of the tags."),
    Option("network", text, "The network, by name or ID, of a port, a trunk's parent, or a floating IP's own address."),
    Option("subnet", text, "The subnet, by name or ID, of a port, a trunk's parent, or a floating IP's own address."),
    Option(
        "security_group",
        text,
        """A group, by name or ID. It matches the ports that use the group, and trunks and floating IPs on them. It
        matches the group itself in O(exclude), and in an entry of O(select) whose kind is V(security_group).""",
    ),
)


def _selector(options: Options, parsed: Parsed) -> Selector:
    if not options.values:
        raise ValueError("is empty, and would match everything; give it one of " + ", ".join(_KEYS))
    for key in _KEYS:
        if options.values.get(key, "") is None:
            options.complain(key, "must not be empty")
    return Selector(where=options.where, **parsed)


# Skipping a key that is blank or null would make the entry match more.
SELECTORS = SectionList(
    Section({name: replace(option, refuses_blank=True) for name, option in _KEYS.items()}, _selector), limit=200
)
