"""The options of managed key pairs."""

from __future__ import annotations

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from ..._model.marks import Mark
from ..._schema.common import PLAIN_NAME, SharedOption, shared_list
from ..._schema.option import Option, declare
from ..._schema.reading import Options
from ..._schema.sections import Parsed, Section
from ..._schema.values import Value
from .record import KeyPairSpec


@Value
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


class _KeyPairs(SharedOption):
    """Looks for a private key before anything is parsed, since other messages may quote a part of it."""

    def read_specs(self, options: Options, mark: Mark) -> Any:
        if "PRIVATE KEY" in str(options.values.get(self.name)):
            options.complain(self.name, "holds a private key; give the public one, which is the file that ends in .pub")
            return ()
        return super().read_specs(options, mark)


def _key_pair(_options: Options, parsed: Parsed) -> KeyPairSpec:
    return KeyPairSpec(parsed["name"], parsed.get("public_key", ""))


_OPTIONS = declare(
    PLAIN_NAME,
    Option(
        "public_key",
        _public_key,
        "One line of an OpenSSH public key. Another key under the same name is drift.",
        required=True,
    ),
)
MANAGED_KEY_PAIRS = _KeyPairs(
    "managed_key_pairs",
    shared_list(Section(_OPTIONS, _key_pair, shorthand="name")),
    """Key pairs for O(key_name). In Nova each is the user's, and is called C(DEPLOYMENT-NAME-PROJECT_ID). One goes only
    by O(prune), or by the rollback of the run that made it.""",
    noun="key pair",
    since="1.1.0",
)
