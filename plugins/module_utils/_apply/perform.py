"""Carries out one operation of a plan."""

from __future__ import annotations

from functools import partial
from typing import Any, cast

from .._base.errors import Conflict
from .._kinds.base import NeutronKind
from .._kinds.registry import KINDS
from .._model import operations as op
from .._model.records import Port, Resource
from .actions import end_rebuild, end_resize, rebuild, resize, set_power
from .boot import await_boot, await_turn, boot
from .floating_ips import create_address, link, unlink
from .groups import set_rules
from .pending import Rival
from .ports import CLAIM, attach_port, claim_beside, create_ports, detach_port, edit_port
from .replacement import retire
from .routers import join_router, set_routes
from .run import Run
from .servers import confirm, edit_server, set_protection
from .trunks import create_trunk, edit_trunk
from .volumes import attach_volume, await_volumes, end_growth, grow_volume, set_keep


def perform(operation: tuple[Any, ...], run: Run) -> None:  # noqa: C901 - one case for each operation
    match operation:
        case op.Create(kind, ref, body):
            run.create(kind, ref, body | {key: run.id_of(body[key]) for key in body.keys() & {"network_id"}})
        case op.JoinRouter():
            join_router(operation, run)
        case op.SetRoutes(ref, new_routes, old_routes):
            set_routes(ref, new_routes, old_routes, run)
        case op.Update(ref, before, after):
            resource = run.get(Resource, ref)
            table = cast(NeutronKind[Any], KINDS[type(resource)]).table(run.cloud)
            run.undo.append(partial(table.update, resource.id, before))
            run.resources[ref] = table.update(resource.id, after)
        case op.Relabel(ref, labels, lasting):
            run.relabel(ref, labels, lasting=lasting)
        case op.Remove(doomed, clearing=True):
            # What has come back to life since calls for a new plan.
            run.remove(doomed, held=Conflict)
        case op.Remove(doomed):
            run.commit()
            run.remove(doomed)
        case op.CreatePorts(ports, singly):
            create_ports(ports, run, singly)
        case op.ClaimBeside(ref):
            claim_beside(ref, run)
        case op.DropClaim():
            run.remove_own(run.get(Port, CLAIM))
        case op.EditPort(ref, edits):
            edit_port(ref, edits, run)
        case op.UnbindPort(port):
            run.cloud.neutron.unbind(port)
        case op.AttachPort(spec):
            attach_port(spec, run)
        case op.DetachPort(port_id):
            detach_port(port_id, run)
        case op.CreateTrunk(spec, name):
            create_trunk(spec, name, run)
        case op.EditTrunk(trunk, added, removed):
            edit_trunk(trunk, added, removed, run)
        case op.CreateAddress(spec, network_id, subnet_id):
            create_address(spec, network_id, subnet_id, run)
        case op.LinkAddress(spec, address):
            link(spec, address, run)
        case op.UnlinkAddress(address):
            unlink(address, run)
        case op.SetRules(ref, group, defaults):
            set_rules(ref, group, defaults, run)
        case op.SetKeep(volume, keep):
            set_keep(volume, run, keep=keep)
        case op.AwaitVolumes(sizes):
            await_volumes(sizes, run)
        case op.AttachVolume(ref):
            attach_volume(ref, run)
        case op.AwaitTurn(group_id, multiattach_ids):
            await_turn(group_id, multiattach_ids, run)
        case op.Boot():
            boot(operation, run)
        case op.AwaitBoot(instance):
            await_boot(instance, run)
        case op.Protect(server, protect):
            set_protection(server, run, protect=protect)
        case op.EditServer():
            edit_server(operation, run)
        case op.ClaimServer(server, strangers):
            run.pending.take(server, strangers)
        case op.Confirm(instance, previous, disowned):
            run.pending.server_id = run.server_id
            run.confirmation = partial(confirm, instance, previous, disowned)
        case op.Settle():
            run.settle()
        case op.GrowVolume(volume, size, restarts):
            grow_volume(volume, size, run, restarts=restarts)
        case op.EndGrowth(volume_id):
            end_growth(volume_id, run)
        case op.MendAttachments(volume_ids):
            for volume_id in volume_ids:
                run.cloud.cinder.complete_attachments(volume_id, run.server_id)
        case op.Resize(server, flavor):
            resize(server, flavor, run)
        case op.EndResize(fingerprints):
            end_resize(fingerprints, run)
        case op.Rebuild(doomed, body, fingerprints):
            rebuild(doomed, body, fingerprints or {}, run)
        case op.EndRebuild():
            end_rebuild(run)
        case op.Retire():
            retire(operation, run)
        case op.PlanAgain():
            raise Rival
        case op.SetPower(action):
            set_power(action, run)
        case _:
            raise NotImplementedError(type(operation).__name__)
