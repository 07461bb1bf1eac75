"""The options of a server, and the filling in of its user data."""

from __future__ import annotations

import json
import re
import unicodedata
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..._model.marks import PREFIX
from ..._schema.common import TAGS
from ..._schema.option import Option, declare
from ..._schema.structures import free_form, mapping
from ..._schema.values import Value, any_mapping, boolean, choice, or_false, text, texts, verbatim
from .record import POWER_STATES

# Nova takes 65,535 characters of base64.
MAX_USER_DATA = 49149
_LITERAL = re.compile(r"""\s*\{\s*["']?literal["']?\s*:""")
_PLACEHOLDER = re.compile(r"%\{(name|number|deployment|zone)\}")


def filled_in(template: str, values: Mapping[str, str | None]) -> str:
    """Any other `%{...}` stays, since it may be the guest's."""

    def value_of(found: re.Match[str]) -> str:
        if (value := values[found[1]]) is None:
            raise ValueError(f"has {found[0]}, and the instance has no {found[1]}")
        if not re.fullmatch(r"[\w.-]+", value):
            raise ValueError(
                f"takes only letters, digits and _.- for {found[0]}, since nothing is quoted: not {value!r}"
            )
        return value

    return _within_limit(_PLACEHOLDER.sub(value_of, template))


def _template(value: Any) -> str:
    if not _PLACEHOLDER.search(template := _user_data(value)):
        raise ValueError(
            "has none of %{name}, %{number}, %{deployment} and %{zone}; "
            "if every instance is to get the same, give it as user_data"
        )
    return template


def _user_data(value: Any) -> str:
    if isinstance(value, str) and _LITERAL.match(value):
        value = mapping(value)
    if isinstance(value, Mapping) and "literal" in value:
        if len(value) > 1 or not isinstance(value["literal"], str) or not value["literal"]:
            raise ValueError("literal takes text that is not empty, and no other key beside it")
        return _within_limit(str(value["literal"]))
    # JSON is YAML, so a mapping needs no more than cloud-init's header.
    data = "#cloud-config\n" + json.dumps(free_form(value), sort_keys=True) if isinstance(value, Mapping) else value
    if not isinstance(data, str):
        raise ValueError("must be text, or a mapping of cloud-config")
    if slip := _slip_in(_PLACEHOLDER.sub("x", _within_limit(data)).strip()):
        raise ValueError(f"{slip}. To send exactly this text, write {{literal: TEXT}}")
    return data


def _within_limit(data: str) -> str:
    if (size := len(data.encode(errors="surrogateescape"))) > MAX_USER_DATA:
        raise ValueError(f"has {size} bytes, and the limit is {MAX_USER_DATA}")
    return data


def _slip_in(data: str) -> str | None:
    """It never quotes the data, which may be a secret."""
    if re.fullmatch(r"(?:@|file://)?(?:[.~]{0,2}/[\w./-]+|[\w./-]+\.(?:ya?ml|sh|cfg|conf|txt|j2|json|ign|ps1))", data):
        return "looks like a file's name; for the file's text, use lookup('file', NAME)"
    with suppress(ValueError):
        if b64decode("".join(data.split()), validate=True).startswith((b"#", b"{", b"Content-Type", b"\x1f\x8b")):
            return "looks like base64 already, and would be encoded twice; give the plain text, or apply b64decode"
    return None


@Value
def _description(value: Any) -> str:
    """Nova holds one line, so the line end with which YAML closes a block is no part of it."""
    line = verbatim(value.rstrip("\r\n") if isinstance(value, str) else value)
    if odd := next((c for c in line if not c.isprintable() and unicodedata.category(c) != "Zs"), None):
        raise ValueError(f"holds {odd!r}, and Nova takes one line of printable text; metadata takes any")
    return line


def _metadata(value: Any) -> dict[str, str]:
    metadata = {}
    for written, item in mapping(value).items():
        key = text(written)
        if not re.fullmatch(r"[\w:. -]+", key, re.ASCII) or key.lower().startswith(PREFIX):
            raise ValueError(f"the key {key!r} must be letters, digits and _:.- only, and not begin with {PREFIX}")
        try:
            metadata[key] = "" if item is None else verbatim(str(item).lower() if isinstance(item, bool) else item)
        except ValueError as cause:
            raise ValueError(f"{key}: {cause}") from None
    return metadata


SERVER_OPTIONS = declare(
    Option(
        "image",
        text,
        "The image, by name or ID. Required, unless the server is adopted or boots from an existing volume.",
    ),
    Option("flavor", text, "The flavor, by name or ID. Required, unless the server is adopted."),
    Option("key_name", text, "The key pair.", synonyms=("key_pair", "keypair")),
    Option(
        "user_data",
        Value(_user_data, name="raw"),
        f"""Up to {MAX_USER_DATA:,} bytes for cloud-init, as text or as a mapping of cloud-config. Never shown or
        logged. Text that looks like a file's name or base64 is refused. C({{literal: TEXT}}) sends it as it is.""",
    ),
    Option(
        "user_data_template",
        Value(_template, name="raw"),
        """In place of O(user_data), text or a mapping that is filled in for each instance. C(%{name}), C(%{deployment})
        and C(%{zone}) are the instance's, and C(%{number}) is the last number in its name. All other text stays.""",
        since="1.1.0",
    ),
    Option("config_drive", boolean, "Whether to give the server a config drive."),
    Option("availability_zone", text, "The availability zone."),
    Option(
        "availability_zones",
        texts.then(lambda zones: zones or None),
        """In place of O(availability_zone), the zones to spread instances over. The number in a name chooses the zone,
        or without one its last letter, so no instance moves when others come and go. A server that is in any of them
        has no drift.""",
        since="1.1.0",
    ),
    Option("server_group", text, "The server group, by name or ID."),
    Option("scheduler_hints", any_mapping, "Hints for Nova's scheduler."),
    Option("description", or_false(_description), "The server's description. V(false) clears it."),
    Option(
        "metadata",
        Value(_metadata, name="dict"),
        f"The server's metadata, stored as given. Keys that begin with C({PREFIX}) are reserved.",
        synonyms=("meta",),
    ),
    TAGS,
    Option(
        "power_state",
        choice(*POWER_STATES),
        "The state to leave the server in. If not given, it is never touched.",
        since="1.1.0",
    ),
    Option(
        "track_image",
        boolean,
        "Whether it is drift when the name in O(image) has moved to another image.",
        default=False,
        since="1.1.0",
    ),
)
