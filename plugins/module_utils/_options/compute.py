"""Reads the options of managed key pairs and server groups."""

from __future__ import annotations

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from .._kinds.key_pair.record import KeyPairSpec
from .._kinds.server_group.record import ServerGroupSpec
from .._model.marks import Mark
from .reading import Options, choice, integer
from .shared import read_list, read_name

POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
# Room is left for the deployment and the project in a name of 255 characters.
MAX_NAME = 128


def read_managed_key_pairs(options: Options, mark: Mark) -> tuple[KeyPairSpec, ...] | None:
    def read(pair: Options) -> KeyPairSpec:
        pair.require("public_key")
        return KeyPairSpec(_name(pair), pair.get("public_key", _public_key, ""))

    if "PRIVATE KEY" in str(options.values.get("managed_key_pairs")):
        options.complain(
            "managed_key_pairs", "holds a private key; give the public one, which is the file that ends in .pub"
        )
        options.given("managed_key_pairs")
        return ()
    return read_list(options, "managed_key_pairs", "key pair", read, mark)


def read_managed_server_groups(options: Options, mark: Mark) -> tuple[ServerGroupSpec, ...] | None:
    def read(group: Options) -> ServerGroupSpec:
        group.require("policy")
        settings: dict[str, Any] = {
            "policy": group.get("policy", lambda word: choice(*POLICIES)(str(word).replace("_", "-")))
        }
        if most := group.get("max_server_per_host", integer(1, 10_000)):
            settings["max_server_per_host"] = most
            if settings["policy"] != "anti-affinity":
                group.complain("max_server_per_host", "needs policy: anti-affinity")
        return ServerGroupSpec(_name(group), settings)

    return read_list(options, "managed_server_groups", "server group", read, mark)


def _name(options: Options) -> str:
    name = read_name(options, MAX_NAME)
    if name and not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        options.complain("name", "must be letters, digits and _.- only")
    return name


def _public_key(value: Any) -> str:
    """Without its comment, which becomes the mark. No message quotes it, since it may be a private key after all."""
    lines = str(value).strip().splitlines()
    kind, blob, *_ = (*lines[0].split(), "")
    if len(lines) == 1 and re.match(r"(ssh|ecdsa|sk)-", kind):
        with suppress(ValueError):
            if b64decode(blob, validate=True)[4:].startswith(kind.encode()):
                return f"{kind} {blob}"
    raise ValueError(
        "is not one line of an OpenSSH public key, such as ssh-ed25519 AAAA...; for a file, use lookup('file', NAME)"
    )
