"""How key pairs are planned, listed and deleted."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote

from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reasons
from ..._model.resource import Json
from ..._model.state import CloudState
from ..._planning.draft import Draft
from ..._planning.uneditable import EDITS_NONE, UneditableKind, find_or_create
from .options import MANAGED_KEY_PAIRS
from .record import KeyPair, KeyPairSpec, key_comment, key_pair_name


class KeyPairs(UneditableKind[KeyPair]):
    record = KeyPair
    option = MANAGED_KEY_PAIRS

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
