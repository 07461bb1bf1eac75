"""Whether waiting for resources to reach min_age would free more of them."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from math import ceil

from .evidence import Evidence
from .request import CleanupRequest
from .verdicts import Verdicts, judge


def worthwhile_wait(request: CleanupRequest, plan: Verdicts, longest: float) -> tuple[int, Verdicts]:
    """The shortest wait that frees all that `longest` would, in seconds, and the plan as it will be then."""

    def after(seconds: int) -> Verdicts:
        return judge(request, _later(plan.evidence, seconds))

    limit = min(int(longest), ceil(max(request.own_min_age, request.others_min_age)) + 1)
    most = len(after(limit).going)
    if most == len(plan.going):
        return 0, plan
    wait = bisect_left(range(limit + 1), most, key=lambda seconds: len(after(seconds).going))
    return wait, after(wait)


def _later(evidence: Evidence, seconds: float) -> Evidence:
    return replace(evidence, now=evidence.now + seconds, cinder_now=evidence.cinder_now + seconds)
