"""Make Neutron look as if it lacked some of its extensions."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from .messages import Fault, Forward, Reply, Request

ATTRIBUTES = {
    "allowed-address-pairs": ["allowed_address_pairs"],
    "binding": ["binding:vnic_type", "binding:profile", "binding:host_id", "binding:vif_type", "binding:vif_details"],
    "dns-integration": ["dns_name", "dns_assignment", "dns_domain"],
    "external-net": ["router:external"],
    "fip-port-details": ["port_details"],
    "port-security": ["port_security_enabled"],
    "qos": ["qos_policy_id", "qos_network_policy_id"],
    "security-group": ["security_groups"],
    "security-groups-normalized-cidr": ["normalized_cidr"],
    "security-groups-remote-address-group": ["remote_address_group_id"],
    "standard-attr-description": ["description"],
    "standard-attr-revisions": ["revision_number"],
    "standard-attr-tag": ["tags", "tags-any", "not-tags", "not-tags-any"],
    "standard-attr-timestamp": ["created_at", "updated_at", "changed_since"],
    "stateful-security-group": ["stateful"],
    "trunk-details": ["trunk_details"],
}
PATHS = {
    "address-group": ["/address-groups*"],
    "floating-ip-port-forwarding": ["/floatingips/*/port_forwardings*"],
    "qos": ["/qos/*"],
    "quota_details": ["/quotas/*/details*"],
    "quotas": ["/quotas*"],
    "router": ["/routers*", "/floatingips*"],
    "security-group": ["/security-group*"],
    "security-groups-default-rules": ["/default-security-group-rules*"],
    "standard-attr-tag": ["/*/tags", "/*/tags/*"],
    "trunk": ["/trunks*"],
}


def records(body: Any) -> Iterator[dict[str, Any]]:
    """The resources in a request or reply, single or in bulk, and a group's rules."""
    for value in body.values() if isinstance(body, dict) else ():
        for record in value if isinstance(value, list) else [value]:
            if isinstance(record, dict):
                yield record
                yield from record.get("security_group_rules", ())


def hide_extensions(*aliases: str) -> Fault:
    """Unlist the extensions, answer 404 for their paths, and neither show nor accept their attributes.

    Filtering by a hidden attribute gets 400; with `filter-validation` hidden too, the filter is ignored, as on old
    clouds. Without `revision-if-match`, If-Match is ignored. Any other alias that the tables lack is only unlisted.
    """
    attributes = {name for alias in aliases for name in ATTRIBUTES.get(alias, ())}
    paths = [path for alias in aliases for path in (f"/extensions/{alias}", *PATHS.get(alias, ()))]

    def hide(body: dict[str, Any]) -> None:
        if "extensions" in body:
            body["extensions"] = [extension for extension in body["extensions"] if extension["alias"] not in aliases]
            return
        for record in records(body):
            for name in attributes:
                record.pop(name, None)

    def fault(request: Request, forward: Forward) -> Reply:
        if request.service != "neutron":
            return forward(request)
        if any(fnmatchcase(request.path, path) for path in paths):
            return Reply.error(request, 404, "The resource could not be found.")
        sent = {name for record in records(request.body) for name in record}
        if "filter-validation" not in aliases:
            sent |= set(request.query)
        if unknown := sent & attributes:
            return Reply.error(request, 400, f"Unrecognized attribute(s) '{', '.join(sorted(unknown))}'")
        request.send_query({name: values for name, values in request.cloud_query.items() if name not in attributes})
        if "revision-if-match" in aliases:
            del request.headers["If-Match"]
        return forward(request).edit(hide)

    return fault
