"""How far the cleanup reaches that follows a provision or a teardown, in the list form and the hosts form alike."""

from __future__ import annotations

from typing import Any

from .._ansible import Json
from .._variables import is_true

# Twice as long as instance_with_ports allows another run between making its ports and requesting their server.
_MIN_AGE = "1m"


def cleanup_options(options: Json, result: Json, instances: Any) -> Json:
    """Return the options of orphan_port_cleanup, from the options and the result of instance_with_ports.

    `instances` are those to examine, or None for the whole deployment.
    """
    failed, only_expired = bool(result.get("failed")), is_true(options.get("expired"))
    cleanup: Json = {
        "deployment": options["deployment"],
        "min_age": _MIN_AGE,
        "wait_for_age": failed,
        # Its own, since `timeout` may be what has just run out.
        "timeout": options.get("rollback_timeout") or "5m",
    }
    if only_expired:
        cleanup["instances"] = acted_on(result)
    elif instances is not None:
        cleanup["instances"] = instances
    if "approved_plan" in options:
        cleanup["approved"] = result.get("may_delete", [])
    if failed and options.get("state") != "absent":
        # A failed provision releases no address that was there before.
        cleanup["exclude"] = result.get("spared", [{"kind": "floating_ip"}])
    elif failed and "instances" in result and not only_expired:
        # What a removal left half done need not age. After a verified one, anything new is another run's.
        cleanup["min_age"] = 0
    return cleanup


def acted_on(result: Json) -> list[str]:
    return [instance["name"] for instance in result.get("instances", ())]
