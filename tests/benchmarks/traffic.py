"""Figures that are read from a run's requests and replies."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from tests.support.messages import Request

from .measure import Figures, Measurement

NOTICE_SECONDS = 2
NOTICE_SHARE = 0.1


def per_task(requests: Sequence[Request]) -> Figures:
    """The most logins and other requests of any task. Each task begins by turning to Keystone."""
    tasks: list[list[Request]] = []
    for request in requests:
        if not tasks or (request.service == "keystone" and tasks[-1][-1].service != "keystone"):
            tasks.append([])
        tasks[-1].append(request)
    logins = [sum(request.matches("POST /auth/tokens") for request in task) for task in tasks]
    others = [len(task) - count for task, count in zip(tasks, logins, strict=True)]
    return {"task_logins": max(logins), "task_requests": max(others)}


def lists_servers(request: Request) -> bool:
    return request.matches("nova GET /servers") or request.matches("nova GET /servers/detail")


def is_poll(request: Request) -> bool:
    return lists_servers(request) and request.query.get("status") == ["BUILD"]


def besides_polls(requests: Sequence[Request]) -> Figures:
    """How often a run polls depends on how long the cloud takes."""
    return {"besides_polls": sum(not lists_servers(request) for request in requests)}


def besides_pages(requests: Sequence[Request]) -> Figures:
    return {"besides_pages": sum("marker" not in request.query for request in requests)}


def first_seen_active(run: Measurement) -> dict[str, tuple[float, float, float]]:
    """By name: when each server was created, when it was launched, and when the client first saw it ACTIVE."""

    def seconds(text: str) -> float:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()

    seen: dict[str, float] = {}
    lives: dict[str, tuple[float, float]] = {}
    for when, request, content in run.sightings:
        reply = json.loads(content)
        for server in filter(None, reply.get("servers", [reply.get("server")])):
            if server.get("status") == "ACTIVE":
                lives[server["name"]] = (seconds(server["created"]), seconds(server["OS-SRV-USG:launched_at"]))
            if server.get("status") == "ACTIVE" or request.query.get("status") == ["ACTIVE"]:
                seen.setdefault(server["name"], when)
    return {name: (*life, seen[name]) for name, life in lives.items()}


def waiting(run: Measurement) -> Figures:
    times = first_seen_active(run).values()
    polls = [request.started for request in run.requests if is_poll(request)]
    ended = max(request.started for request in run.requests if request.matches("POST /auth/tokens"))  # the cleanup's
    listings = [r for r in run.requests if lists_servers(r) and "status" in r.query and polls[0] <= r.started < ended]
    return {
        "listings_per_poll": len(listings) / len(polls),
        "server_lookups": sum(r.matches("nova GET /servers/*") and not lists_servers(r) for r in run.requests),
        "notice_seconds": max(seen - launched for _, launched, seen in times),
        "notice_share": max(
            (seen - launched) / max(NOTICE_SECONDS, NOTICE_SHARE * (seen - created))
            for created, launched, seen in times
        ),
    }


def ready_after(run: Measurement, names: Collection[str]) -> Figures:
    seen = first_seen_active(run)
    return {"others_ready": max(seen[name][2] for name in names) - run.started}
