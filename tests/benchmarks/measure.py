"""Run one command through the proxy, and take its time, CPU, memory and requests."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.lab.layout import HOST, SERVICES, Lab, LabError
from tests.support import quirks
from tests.support.listener import Listener
from tests.support.messages import Forward, Reply, Request
from tests.support.proxy import Proxy
from tests.support.runs import family

Figures = dict[str, float]

LATENCY_SECONDS = 0.1
LONGEST_RUN_SECONDS = 1800
SAMPLE_SECONDS = 0.1
# Reading the memory of many processes is slow, so the sampler rests this many times as long as it worked.
SAMPLER_REST = 50


@dataclass
class Measurement:
    figures: Figures
    requests: list[Request]
    # Nova's replies about servers, each with the time at which the client got it.
    sightings: list[tuple[float, Request, bytes]]
    started: float
    output: str


class DirectProxy(Proxy):
    def stand_in(self) -> str:
        """For Go, which uses no proxy on loopback: serve each service on a port, and return Keystone's URL there."""
        urls = {}
        for service in SERVICES:
            self._listeners.append(Listener(self.lab, self._answer, service))
            urls[self.lab.url(service)] = f"http://{HOST}:{self._listeners[-1].port}"

        def redirect(request: Request, forward: Forward) -> Reply:
            reply = forward(request)
            for old, new in urls.items():
                reply.content = reply.content.replace(old.encode(), new.encode())
            return reply

        self.on(lambda request: request.service == "keystone" or request.path == "/", redirect, times=None)
        return urls[self.lab.url("keystone")] + "/v3"


def measure(
    lab: Lab, command: Sequence[str | Path], env: Mapping[str, str], directory: Path, *, distant: bool, status: int = 0
) -> Measurement:
    """A client that is given `OS_AUTH_URL` reaches the proxy by that, and any other by `http_proxy`."""
    sightings = []

    def keep_sighting(request: Request, forward: Forward) -> Reply:
        reply = forward(request)
        sightings.append((time.time(), request, reply.content))
        return reply

    log = directory / "output.log"
    with DirectProxy(lab) as proxy, log.open("w") as output:
        proxy.on("nova GET /servers*", keep_sighting, times=None)
        if "OS_AUTH_URL" in env:
            env = {**env, "OS_AUTH_URL": proxy.stand_in()}
        if distant:
            proxy.always(quirks.latency(LATENCY_SECONDS))
        started = time.time()
        process = subprocess.Popen(
            command, cwd=directory, env={**env, **proxy.env}, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        figures = watch(process)
    if process.returncode != status:
        raise LabError.with_log(f"{' '.join(map(str, command))} ended with {process.returncode}", log)
    return Measurement(figures | {"requests": len(proxy.requests)}, proxy.requests, sightings, started, log.read_text())


def watch(process: subprocess.Popen[bytes]) -> Figures:
    started, ended, peak = time.monotonic(), threading.Event(), 0

    def sample() -> None:
        nonlocal peak
        rest = SAMPLE_SECONDS / 4
        while not ended.wait(rest):
            began = time.thread_time()
            peak = max(peak, sum(map(proportional_kib, family(process.pid))))
            rest = max(SAMPLE_SECONDS, (time.thread_time() - began) * SAMPLER_REST)
            if time.monotonic() - started > LONGEST_RUN_SECONDS:
                process.send_signal(signal.SIGTERM)

    threading.Thread(target=sample, daemon=True).start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
    except BaseException:
        process.terminate()
        raise
    finally:
        ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    return {"wall": time.monotonic() - started, "cpu": usage.ru_utime + usage.ru_stime, "memory": peak / 1024}


def proportional_kib(pid: int) -> int:
    """PSS, which counts the pages that forked workers share only once."""
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return 0
