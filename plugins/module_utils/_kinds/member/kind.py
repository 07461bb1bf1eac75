"""How members are declared, listed and deleted."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._cloud.client import Cloud
from ..._engine.kind import Blockers, Reader, Reasons, Users
from ..._model.labels import Labels
from ..._model.resource import Json, Resource
from ..._model.state import CloudState
from ..._orphans.swept_kind import SweptKind
from ..._planning.draft import Draft
from ..._planning.publishing_kind import Outage, PublishingKind
from ..._planning.request import InstanceSpec
from ..._schema.option import Option, Options, declare
from ..._schema.sections import Parsed, Section, SectionList
from ..._schema.values import integer, text
from ..load_balancer.kind import failed_balancer, plugged_for_members
from ..port.record import PortSpec
from .draining import drain, put_back
from .plan import plan_draining, plan_members
from .record import Member, MemberSpec


def _member(options: Options, parsed: Parsed) -> MemberSpec:
    if options.given("listener") == options.given("pool"):
        options.complain("listener", "give either this or pool")
    elif options.given("pool") and not options.given("port"):
        options.complain("port", "is required beside pool")
    return MemberSpec(**parsed)


_OPTIONS = declare(
    Option("listener", text, "A listener of one of the deployment's load balancers."),
    Option("pool", text, "Any other pool of the project, by name or ID."),
    Option("port", integer(1, 65535), "The instance's port. By default the listener's.", refuses_blank=True),
)
MEMBER_OF = Option(
    "member_of",
    SectionList(Section(_OPTIONS, _member, shorthand="listener"), limit=100),
    """The pools that the instance is in, with its address on the load balancer's network or else its primary one. A
    member of ours goes when it is no longer listed. Those that others added stay.""",
    since="2.0.0",
)


class Members(PublishingKind[Member], SweptKind[Member]):
    record = Member
    option, result = MEMBER_OF, "members"
    drains = True

    def listed(self, cloud: Cloud, deployment: str | None, marks: list[str] | None) -> list[Member]:
        """Anyone's. Octavia lists them only by pool."""
        return cloud.octavia.members_of(pool for pool in cloud.octavia.pools() if pool.member_count)

    def reread(self, reader: Reader, ids: list[str]) -> list[Member]:
        return self.listed(reader.cloud, None, None)

    def read_users(self, reader: Reader, resources: Sequence[Member], reasons: Reasons) -> Users:
        return Users(reader.cloud.octavia.balancers())

    def blockers(self, resources: Sequence[Member], reasons: Reasons, state: CloudState) -> Blockers:
        return ((member.id, failed_balancer(member, state)) for member in resources)

    def goes_first(self, resource: Member, leaving: Collection[str]) -> bool:
        """Its load balancer takes it along, under one lock."""
        return resource.balancer_id not in leaving

    def drain(self, cloud: Cloud, resources: Sequence[Member], seconds: float) -> None:
        drain(cloud, resources, seconds)

    def delete(self, cloud: Cloud, resource: Member) -> None:
        cloud.octavia.write("DELETE", resource)

    def taken_along(self, deleted: Sequence[Member], others: Sequence[Resource]) -> Iterator[str]:
        return plugged_for_members(others, {member.subnet_id for member in deleted})

    def restore(self, cloud: Cloud, resource: Member) -> None:
        cloud.octavia.edit_members([(resource, lambda now, _: None if now else resource)])
        # If its deletion failed, it is still there, and drained.
        put_back(cloud, [] if resource.is_away else [resource], is_proven=True)

    def relabel(self, cloud: Cloud, resource: Member, labels: Labels) -> Member:
        """No run would return one that is released while it is drained."""
        if labels.description == "" and resource.drain:
            put_back(cloud, [resource], is_proven=True)
        cloud.octavia.relabel(resource, labels)
        return labels.applied_to(resource)

    def put_notice(self, cloud: Cloud, resource: Member, old: Collection[str], new: str | None) -> None:
        cloud.octavia.relabel(resource, Labels(add_tags=[new] if new else [], remove_tags=[*old]))

    def shared_names(self, entry: MemberSpec) -> Sequence[str]:
        return [entry.listener] if entry.listener else []

    def plan(self, plan: Draft, owner: InstanceSpec | PortSpec) -> None:
        if isinstance(owner, InstanceSpec):
            plan_members(plan, owner, self.entries(owner))

    def plan_outage(self, plan: Draft, outage: Outage) -> None:
        plan_draining(plan, outage)

    def describe(self, resource: Member) -> Json:
        place = {"pool_id": resource.pool_id, "address": resource.address, "port": resource.port}
        return place | {"drained": not resource.serves, "operating_status": resource.health}
