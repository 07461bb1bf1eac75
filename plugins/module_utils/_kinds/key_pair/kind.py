"""How key pairs are declared, planned, listed and deleted."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reasons
from ..._model.marks import Mark
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.shared_kind import EDITS_NONE, UneditableKind, find_or_create
from ..._schema.common import PLAIN_NAME, SharedOption, shared_list
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section
from ..._schema.values import Value
from .record import KeyPair, KeyPairSpec, key_comment, key_pair_name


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


class KeyPairs(UneditableKind[KeyPair]):
    record = KeyPair
    option = MANAGED_KEY_PAIRS
    has_unique_names = True

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[KeyPair]:
        return cloud.nova.key_pairs()

    def blockers(self, resources: Sequence[KeyPair], reasons: Reasons, state: CloudState) -> Blockers:
        """A server keeps its own copy of the key."""
        return iter(())

    def create(self, cloud: Cloud, body: Json) -> KeyPair:
        return cloud.nova.create_key_pair(body)

    def delete(self, cloud: Cloud, resource: KeyPair) -> None:
        cloud.nova.delete(f"/os-keypairs/{quote(resource.name, safe='')}")

    def plan_entry(self, plan: Draft, spec: KeyPairSpec) -> None:
        project_id = plan.catalog.facts.project_id
        name = key_pair_name(plan.mark, spec.name, project_id)
        body = {"name": name, "public_key": f"{spec.public_key} {key_comment(plan.mark, spec.name, project_id)}"}
        for other in plan.state.called(KeyPair, name):
            if other.mark != plan.mark:
                plan.complain("managed_key_pairs", f"a key pair {name} that is not ours exists")
        if any(step.subject == f"key pair {name}" for step in plan.steps):
            plan.complain("managed_key_pairs", f"two would both be {name} in the cloud")
        pair = find_or_create(plan, KeyPair, spec.name, body, {})
        if pair and pair.public_key != spec.public_key:
            keys = (f"...{key[-12:]}" for key in (spec.public_key, pair.public_key))
            plan.report_drift(f"key pair {spec.name}: public_key", next(keys), next(keys), why=EDITS_NONE)
