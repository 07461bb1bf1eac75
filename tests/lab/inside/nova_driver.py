"""Nova's fake hypervisor, with ways to make it slow or make it fail, and soft delete and unified limits by project."""

import collections
import contextlib
import threading
from typing import Any

from nova import context as nova_context
from nova import exception, objects, quota
from nova.compute import api
from nova.limit import utils as limit_utils
from nova.virt import fake
from oslo_context.context import get_current

from .names import JANITOR, SOFT_DELETE_PREFIX, UNIFIED_LIMITS_PREFIX

# By server ID; set once the janitor has asked for the server's deletion.
swept: dict[str, threading.Event] = collections.defaultdict(threading.Event)
destroy_attempts: collections.Counter[str] = collections.Counter()


def knob(instance: Any, name: str) -> str | None:
    """The server's metadata `lab:NAME`, or else its flavor's extra spec or its image's property of that name."""
    if swept[instance.uuid].is_set():
        return None
    value: str | None = instance.metadata.get(f"lab:{name}") or instance.flavor.extra_specs.get(f"lab:{name}")
    return value or instance.system_metadata.get(f"image_lab:{name}")


def pause(instance: Any, name: str) -> None:
    swept[instance.uuid].wait(float(knob(instance, name) or 0))


class LabDriver(fake.FakeDriverWithoutFakeNodes):
    vcpus = 10000
    memory_mb = 8000000

    def init_host(self, host: str) -> None:
        """Recall the servers that existed before a restart; the fake keeps them in memory."""
        super().init_host(host)
        admin = nova_context.get_admin_context()
        for instance in objects.InstanceList.get_by_host(admin, host, expected_attrs=["flavor", "info_cache"]):
            if instance.launched_at:
                super().spawn(None, instance, None, None, None, None, instance.get_network_info())
                self.instances[instance.uuid].state = instance.power_state

    def spawn(self, context: Any, instance: Any, *args: Any, network_info: Any = None, **kwargs: Any) -> None:
        list(network_info or ())  # as a real driver does, wait until the ports are bound
        pause(instance, "spawn_seconds")
        failure = knob(instance, "spawn_fail")
        if failure == "abort":
            raise exception.BuildAbortException(instance_uuid=instance.uuid, reason="lab:spawn_fail")
        if failure:
            raise exception.NovaException("lab:spawn_fail")
        super().spawn(context, instance, *args, network_info=network_info, **kwargs)

    def destroy(self, context: Any, instance: Any, network_info: Any, *args: Any, **kwargs: Any) -> None:
        pause(instance, "destroy_seconds")
        destroy_attempts[instance.uuid] += 1
        if destroy_attempts[instance.uuid] <= int(knob(instance, "destroy_fail") or 0):
            raise exception.NovaException("lab:destroy_fail")
        super().destroy(context, instance, network_info, *args, **kwargs)

    def power_off(self, instance: Any, *args: Any, **kwargs: Any) -> None:
        # As libvirt's does. Nova would leave a second rebuild hanging, taking the server for deleted.
        if instance.uuid in self.instances:
            super().power_off(instance, *args, **kwargs)

    def attach_interface(self, context: Any, instance: Any, image_meta: Any, vif: Any) -> None:
        if knob(instance, "attach_fail"):
            raise exception.InterfaceAttachFailed(instance_uuid=instance.uuid)
        # The fake never forgets a destroyed server's ports, and would refuse them to the next.
        self._interfaces.pop(vif["id"], None)
        super().attach_interface(context, instance, image_meta, vif)


def choose_quota_driver_by_project() -> None:
    """What `[quota] driver` does for every project."""

    def is_unified() -> bool:
        return (getattr(get_current(), "project_name", None) or "").startswith(UNIFIED_LIMITS_PREFIX)

    drivers = {False: quota.DbQuotaDriver(), True: quota.UnifiedLimitsDriver()}
    limit_utils.use_unified_limits = is_unified
    quota.QuotaEngine._driver = property(lambda _: drivers[is_unified()])


def install() -> None:
    choose_quota_driver_by_project()
    fake.LabDriver = LabDriver  # compute_driver must name something under nova.virt
    real_delete, real_force_delete = api.API.delete, api.API.force_delete

    def delete(self: Any, context: Any, instance: Any) -> None:
        """What Nova's API does under reclaim_instance_interval, an option that would hold for every project."""
        if (context.project_name or "").startswith(SOFT_DELETE_PREFIX):
            with contextlib.suppress(exception.InstanceInvalidState):  # one that never ran is deleted outright
                self.soft_delete(context, instance)
                return
        real_delete(self, context, instance)

    def force_delete(self: Any, context: Any, instance: Any) -> None:
        if JANITOR in context.roles:
            swept[instance.uuid].set()
        real_force_delete(self, context, instance)

    api.API.delete, api.API.force_delete = delete, force_delete
