"""Reads the options that say which cloud, and how patiently to use it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.connection import Connection
from .reading import Options, boolean, choice, integer, positive_duration, text
from .structures import mapping

# Each option with its aliases.
CONNECTION_OPTIONS: dict[str, tuple[str, ...]] = {
    "cloud": (),
    "auth": (),
    "auth_type": (),
    "region_name": (),
    "interface": ("endpoint_type",),
    "validate_certs": ("verify",),
    "ca_cert": ("cacert",),
    "client_cert": ("cert",),
    "client_key": ("key",),
    "api_timeout": (),
    "timeout": (),
    "wait": (),
    "concurrency": (),
}


def read_connection(options: Options) -> Connection:
    cloud = options.get("cloud", lambda value: dict(value) if isinstance(value, Mapping) else {"cloud": text(value)})
    given = {
        "auth": options.get("auth", mapping),
        "auth_type": options.get("auth_type", text),
        "region_name": options.get("region_name", text),
        "interface": options.get("interface", choice("public", "internal", "admin")),
        "verify": options.get("validate_certs", boolean),
        "cacert": options.get("ca_cert", _path),
        "cert": options.get("client_cert", _path),
        "key": options.get("client_key", _path),
        "api_timeout": options.get("api_timeout", positive_duration),
    }
    return Connection(
        sdk_options={**(cloud or {}), **{key: value for key, value in given.items() if value is not None}},
        timeout=options.get("timeout", positive_duration, 900.0),
        concurrency=options.get("concurrency", integer(1, 100), 8),
    )


def _path(value: Any) -> str:
    return text(value, 4096)
