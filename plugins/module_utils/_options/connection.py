"""The options that say which cloud, and how patiently to use it. Every module takes them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.connection import Connection
from .._schema.option import Option, Options, declare
from .._schema.structures import mapping
from .._schema.values import Value, boolean, choice, integer, path, positive_duration, text

_CLOUD = Option(
    "cloud",
    Value(lambda value: dict(value) if isinstance(value, Mapping) else {"cloud": text(value)}, name="raw"),
    """The name of a cloud in C(clouds.yaml), or a mapping shaped like one of its entries. With no connection option,
    C(clouds.yaml) and the C(OS_*) environment variables apply.""",
)
# By openstacksdk's names for them.
_OF_THE_SDK: dict[str, Option[Any]] = {
    "auth": Option(
        "auth",
        Value(mapping, name="dict"),
        "Credentials, with the keys of C(auth) in C(clouds.yaml). They must be scoped to a project.",
    ),
    "auth_type": Option(
        "auth_type", text, "The authentication plugin, such as V(password) or V(v3applicationcredential)."
    ),
    "region_name": Option(
        "region_name",
        text,
        "The region. Required on a cloud that has several, unless C(clouds.yaml) or E(OS_REGION_NAME) gives it.",
    ),
    "interface": Option(
        "interface",
        choice("public", "internal", "admin"),
        "Which of the catalog's endpoints to use. Unless the cloud's settings say otherwise, V(public).",
        aliases=("endpoint_type",),
    ),
    "verify": Option(
        "validate_certs",
        boolean,
        "Whether to verify TLS certificates. Unless the cloud's settings say otherwise, they are verified.",
        aliases=("verify",),
    ),
    "cacert": Option("ca_cert", path, "A file of CA certificates to trust.", aliases=("cacert",)),
    "cert": Option("client_cert", path, "A file with a TLS client certificate.", aliases=("cert",)),
    "key": Option("client_key", path, "The file with the key of O(client_cert).", aliases=("key",)),
    "api_timeout": Option(
        "api_timeout",
        positive_duration,
        "How long one request may take, as a duration. Unless the cloud's settings say otherwise, 60 seconds.",
    ),
}
_CONCURRENCY = Option(
    "concurrency",
    integer(1, 100),
    """How many requests may be under way at once, and how many instances are worked on at once. At most 100. An
    instance that only waits for the cloud does not count, nor do the polls that all such instances share.""",
    default=8,
)
TIMEOUT = Option(
    "timeout",
    positive_duration,
    "How long the whole task may take, as a duration, with its retries and waits.",
    default="15m",
)
WAIT = Option(
    "wait",
    boolean,
    """With V(false), a new server is requested and not waited for. A boot that then fails is not rolled back. Removal
    always waits, since nothing that a server uses may go before the server is proven gone.""",
    default=True,
)
PROGRESS_FILE = Option(
    "progress_file",
    path,
    "A file to which the module appends counts of finished work. The action plugin sets it by itself.",
)
CONNECTION_OPTIONS = declare(_CLOUD, *_OF_THE_SDK.values(), TIMEOUT, WAIT, _CONCURRENCY)
# Each alias with the name of its option.
ALIASES = {alias: name for name, option in CONNECTION_OPTIONS.items() for alias in option.aliases}


def read_connection(options: Options) -> Connection:
    sdk_options = (options.read(_CLOUD) or {}) | options.read_all(_OF_THE_SDK)
    return Connection(sdk_options, **options.read_all(declare(TIMEOUT, _CONCURRENCY)))
