"""A whole kind that the collection does not have: subnet pools that a deployment shares."""

from typing import ClassVar

from ansible_collections.portkeeper.openstack.plugins.module_utils._cloud.neutron import Table, common_fields
from ansible_collections.portkeeper.openstack.plugins.module_utils._engine.kind import NeutronKind, Users
from ansible_collections.portkeeper.openstack.plugins.module_utils._kinds.network.record import Subnet
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.deletion import Blocker
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.naming import SharedSpec, managed_ref
from ansible_collections.portkeeper.openstack.plugins.module_utils._model.resource import Resource
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning.named import (
    find_named,
    plan_creation,
    plan_identity,
    plan_update,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._planning.shared_kind import SharedKind
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.common import (
    IDENTITY,
    SharedOption,
    shared_list,
)
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.option import Option, declare
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.sections import Section
from ansible_collections.portkeeper.openstack.plugins.module_utils._schema.values import texts


class Pool(Resource, kw_only=True):
    kind: ClassVar[str] = "subnet_pool"
    prefixes: tuple[str, ...] = ()


class PoolSpec(SharedSpec, kw_only=True):
    prefixes: tuple[str, ...] = ()


OPTIONS = IDENTITY | declare(Option("prefixes", texts, "The ranges that its subnets come from.", required=True))


class Pools(NeutronKind, SharedKind):
    record = Pool
    option = SharedOption(
        "managed_subnet_pools",
        shared_list(Section(OPTIONS, lambda _, parsed: PoolSpec(**parsed))),
        "Subnet pools of the deployment.",
        noun="subnet pool",
    )

    def table(self, cloud):
        return Table(cloud.neutron, "/subnetpools", lambda raw: Pool(**common_fields(raw), prefixes=raw["prefixes"]))

    def plan(self, plan, request):
        specs = self.entries(request)
        for spec in specs:
            ref, wanted = managed_ref(Pool, spec.name), {"prefixes": sorted(spec.prefixes)}
            plan.surplus += find_named(plan, Pool, ref, spec, specs, option=self.option.name, in_use=lambda _: False)
            if pool := plan.find(Pool, ref):
                plan_update(plan, ref, pool, {"prefixes": sorted(pool.prefixes)}, wanted)
            else:
                plan_creation(plan, Pool, ref, spec, wanted, wanted)
            plan_identity(plan, ref, spec, pool or Pool(id="", name=plan.labels[ref]))
        plan.surplus += plan.unclaimed(Pool) if request.prunes_shared else []

    def describe(self, resource, state):
        return {"prefixes": sorted(resource.prefixes)}

    def read_users(self, reader, resources, reasons):
        subnets = reader.cloud.neutron.subnets.visible(subnetpool_id=[pool.id for pool in resources])
        return Users(subnets)

    def blockers(self, resources, reasons, state):
        for subnet in state.staying(Subnet):
            yield subnet.settings["subnetpool_id"], Blocker("in_use", f"has given a range to {subnet}", (subnet,))
