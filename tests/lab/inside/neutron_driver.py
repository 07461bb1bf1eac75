"""An ML2 mechanism driver with no data plane: it binds ports and wires nothing."""

import json
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from neutron.services.trunk.drivers import base as trunk_base
from neutron_lib import constants
from neutron_lib.api.definitions import portbindings
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos_base
from neutron_lib.services.qos import constants as qos

from .names import DEAD_HOST, NO_QUOTAS, OVS_PREFIX

VIF_TYPE = portbindings.VIF_TYPE_OVS
# Neutron chooses a trunk driver by this.
STRICT_VIF_TYPE = portbindings.VIF_TYPE_TAP


class TrunkDriver(trunk_base.DriverBase):
    is_loaded = True


class QosDriver(qos_base.DriverBase):
    is_loaded = True


class LabMechanismDriver(api.MechanismDriver):
    connectivity = portbindings.CONNECTIVITY_L2

    def initialize(self) -> None:
        anything = {"type:range": [0, 2**31 - 1]}
        directions = {"type:values": constants.VALID_DIRECTIONS}
        limit = {qos.MAX_KBPS: anything, qos.MAX_BURST: anything, qos.DIRECTION: directions}
        # These register themselves with the trunk and QoS plugins.
        self.trunk = TrunkDriver("lab", [VIF_TYPE], ["vlan"], can_trunk_bound_port=True)
        self.strict_trunk = TrunkDriver("strict", [STRICT_VIF_TYPE], ["vlan"], can_trunk_bound_port=False)
        self.qos = QosDriver("lab", [VIF_TYPE], [portbindings.VNIC_NORMAL], {qos.RULE_TYPE_BANDWIDTH_LIMIT: limit})

    def bind_port(self, context: Any) -> None:
        if context.current[portbindings.VNIC_TYPE] != portbindings.VNIC_NORMAL:
            return
        if context.network.current["name"].startswith("unbindable"):
            return
        segment = context.segments_to_bind[0][api.ID]
        details = {portbindings.CAP_PORT_FILTER: True}
        vif_type = STRICT_VIF_TYPE if context.network.current["name"].startswith(OVS_PREFIX) else VIF_TYPE
        status = constants.PORT_STATUS_DOWN if context.host == DEAD_HOST else constants.PORT_STATUS_ACTIVE
        context.set_binding(segment, vif_type, details, status=status)


def hide_quotas(_configuration: object) -> Any:
    """A Paste filter, since Neutron consults no policy when a project reads its own quotas."""

    def wrap(application: WSGIApplication) -> WSGIApplication:
        def filtered(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            if environ["PATH_INFO"].startswith("/quotas") and NO_QUOTAS in environ.get("HTTP_X_ROLES", "").split(","):
                start_response("403 Forbidden", [("Content-Type", "application/json")])
                error = {"type": "PolicyNotAuthorized", "message": "rule:get_quota is disallowed by policy"}
                return [json.dumps({"NeutronError": {**error, "detail": ""}}).encode()]
            return application(environ, start_response)

        return filtered

    return wrap
