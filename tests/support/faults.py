"""What can go wrong with one request. Pass these to `Proxy.on` or `Proxy.on_write`."""

import signal
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from .messages import Disconnect, Fault, Forward, Reply, Request


def refuse(status: int, message: str | None = None, *, retry_after: int | str | None = None) -> Fault:
    """Answer with an error; the cloud never sees the request. A 429 carries Retry-After: 1 unless told otherwise."""

    def fault(request: Request, _forward: Forward) -> Reply:
        reply = Reply.error(request, status, message or f"Injected fault: {HTTPStatus(status).phrase}")
        if retry_after is not None or status == HTTPStatus.TOO_MANY_REQUESTS:
            reply.set_header("Retry-After", str(1 if retry_after is None else retry_after))
        return reply

    return fault


def html_page(status: int = 502) -> Fault:
    """Answer as a load balancer does; the cloud never sees the request."""
    title = f"{status} {HTTPStatus(status).phrase}"
    page = f"<html>\n<head><title>{title}</title></head>\n<body><h1>{title}</h1></body>\n</html>\n"
    return lambda _request, _forward: Reply.of(status, page.encode(), "text/html")


def disconnect() -> Fault:
    """Close the connection; the cloud never sees the request."""

    def fault(_request: Request, _forward: Forward) -> Reply:
        raise Disconnect

    return fault


def hang(seconds: float | None = None) -> Fault:
    """Say nothing for so long, or until the proxy closes, and then disconnect."""

    def fault(request: Request, _forward: Forward) -> Reply:
        request.proxy_closed.wait(seconds)
        raise Disconnect

    return fault


def send_signal(request: Request, number: signal.Signals) -> None:
    assert request.client.send_signal, "the proxy does not know this client's process"
    request.client.send_signal(number)


def kill() -> Fault:
    """SIGKILL the client; the cloud never sees the request."""

    def fault(request: Request, _forward: Forward) -> Reply:
        send_signal(request, signal.SIGKILL)
        raise Disconnect

    return fault


def interrupt(number: signal.Signals = signal.SIGTERM) -> Fault:
    """Signal the client, and serve the request all the same."""
    return before(lambda request: send_signal(request, number))


def done_then(then: Fault) -> Fault:
    """Let the cloud do the work, throw its reply away, and go on with `refuse`, `html_page`, `hang` or `kill`."""

    def fault(request: Request, forward: Forward) -> Reply:
        reply = forward(request)
        return then(request, lambda _request: reply)

    return fault


def drop_reply() -> Fault:
    """Let the cloud do the work, then close the connection."""
    return done_then(disconnect())


def before(callback: Callable[[Request], object]) -> Fault:
    """Run the callback while the client waits, then forward the request."""

    def fault(request: Request, forward: Forward) -> Reply:
        callback(request)
        return forward(request)

    return fault


def after(callback: Callable[[Request], object]) -> Fault:
    """Run the callback after the cloud has answered and before the client hears of it."""
    return done_then(before(callback))


def rewrite(change: Callable[[Any], Any]) -> Fault:
    """Pass a successful JSON reply to `change`, which edits it in place and returns None, or returns another."""
    return lambda request, forward: forward(request).edit(change)
