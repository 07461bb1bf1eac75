"""Reads user data, and fills in its template for one instance."""

from __future__ import annotations

import json
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from .reading import Options
from .structures import free_form, mapping

# Nova takes 65,535 characters of base64.
MAX_USER_DATA = 49149
_LITERAL = re.compile(r"""\s*\{\s*["']?literal["']?\s*:""")
_PLACEHOLDER = re.compile(r"%\{(name|number|deployment|zone)\}")


def read_user_data(options: Options) -> dict[str, Any]:
    """`user_data` or `user_data_template`, whichever is given."""
    return {
        "user_data": options.get("user_data", _user_data),
        "user_data_template": options.get("user_data_template", _template),
    }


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
