"""Sends requests: timeouts, retries, rate limits, and the cloud's clock."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn

from .._base.budget import pause, seconds_left
from .._base.errors import CloudError, Conflict, NoAnswer, NotFound, Stopped
from .._base.parallel import FairLimit
from .._base.polling import is_polling
from .._base.words import emoji_in
from .._model.resource import Json
from .login import Login, root_cause

ATTEMPTS = 6
MAX_RETRY_AFTER = 60
SHORTEST_TIMEOUT = 2
_LOGGED_OUT = "auth: the token ran out, and Keystone refused a new one (HTTP 401)"


_noted_writes: ContextVar[list[str]] = ContextVar("noted_writes")


@contextmanager
def noting_writes() -> Iterator[list[str]]:
    """Collect the URLs of the writes that the cloud carried out, or may have."""
    urls: list[str] = []
    token = _noted_writes.set(urls)
    try:
        yield urls
    finally:
        _noted_writes.reset(token)


def writes_so_far() -> list[str]:
    """Those that are being collected. A thread adds to them what another has sent on its behalf."""
    return _noted_writes.get([])


class _SlowDown(CloudError):
    """The request was turned away unprocessed, so even a create may be sent again."""


class _Record(dict[str, Any]):
    """A JSON object of a reply, which is no answer if it lacks a field that we rely on."""

    def __missing__(self, key: str) -> NoReturn:
        raise NoAnswer(f"the cloud sent a record without {key}")


class Transport:
    def __init__(self, login: Login, concurrency: int, *, read_only: bool) -> None:
        self.login = login
        # By ID, when this process made each resource that it has not deleted.
        self.made_at: dict[str, float] = {}
        # When the last write ended, however it ended.
        self.written_at = float("-inf")
        self._read_only = read_only
        self._in_flight = FairLimit(concurrency)
        self._quiet_until = 0.0
        # Each further request would try the refused credentials again, which can lock the account.
        self._logged_out = False

    def send(
        self, service: str, method: str, url: str, body: object, headers: Mapping[str, str], *, repeatable: bool
    ) -> tuple[Json, float | None]:
        """Return the reply and its Date. Only a `repeatable` request is sent again when it got no answer."""
        if self._read_only and method != "GET":
            raise AssertionError(f"check mode tried to send {method} {url}")
        failures = refusals = 0
        failure: CloudError | None = None
        may_renew = True
        written = [] if method == "GET" else writes_so_far()
        while True:
            try:
                if failures:
                    pause(0.25 * 2**failures * random.uniform(0.5, 1), f"retrying a request to {service}")
                reply = self._exchange(service, method, url, body, headers)
                written.append(url)
                return reply
            except _SlowDown as error:
                failure, refusals = error, refusals + 1
                self._be_quiet_for(min(0.25 * 2**refusals, 15) if refusals < 10 else 15)
            except NoAnswer as error:
                written.append(url)
                failure, failures, error.service = error, failures + 1, service
                if not repeatable or failures == ATTEMPTS:
                    raise
            except CloudError as error:
                # The session gives up on a refused token when another thread has just thrown it away.
                if error.status != 401 or self._logged_out or not may_renew:
                    raise
                may_renew = False
            except Stopped as stop:
                raise Stopped(f"{stop}; before that, {failure}") if failure else stop from None
            finally:
                if method != "GET":
                    self.written_at = time.monotonic()

    def _be_quiet_for(self, seconds: float) -> None:
        """A rate limit is on the project, so every thread waits."""
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    def _exchange(
        self, service: str, method: str, url: str, body: object, headers: Mapping[str, str]
    ) -> tuple[Json, float | None]:
        from keystoneauth1.exceptions import ClientException, Unauthorized

        doing = f"calling {service}"
        with nullcontext() if is_polling.get() else self._in_flight:
            while (quiet := self._quiet_until - time.monotonic()) > 0:
                pause(quiet, f"waiting for the rate limit of {service}")
            timeout = min(self.login.api_timeout, max(seconds_left(doing), SHORTEST_TIMEOUT))
            if self._logged_out:
                raise CloudError(_LOGGED_OUT, 401)
            try:
                # The session renews an expired token by itself. Its own retries would repeat creates.
                reply = self.login.session.request(
                    url,
                    method,
                    json=body,
                    headers={"Accept": "application/json", **headers},
                    timeout=timeout,
                    connect_retries=0,
                    raise_exc=False,
                    log=False,
                )
            except Unauthorized:
                self._logged_out = True
                raise CloudError(_LOGGED_OUT, 401) from None
            except ClientException as error:
                raise NoAnswer(self.login.redact(f"{service} did not answer: {root_cause(error)}")) from None
            date = _timestamp(reply.headers.get("Date"))
            if reply.status_code in {413, 429, 503} and (asked := reply.headers.get("Retry-After", "").strip()):
                delay = float(asked) if asked.isdigit() else (_timestamp(asked) or 0) - (date or time.time())
                self._be_quiet_for(min(delay, MAX_RETRY_AFTER))
        try:
            content = reply.json(object_hook=_Record) if reply.content else {}
        except ValueError:
            content = None
        if reply.status_code >= 300:
            self.login.keep_secret(reply.request.headers.get("X-Auth-Token") or "X-Auth-Token")
            refusal = self._refusal(service, reply.status_code, reply.reason, content)
            if reply.status_code == 500 and (emoji := emoji_in(body)):
                refusal.args = (f"{refusal} Its database may have no room for {emoji!r}",)
            raise refusal
        # Nova answers some actions in plain text, with 202.
        if (
            reply.status_code in {200, 201}
            and method in {"GET", "POST"}
            and not (content and isinstance(content, dict))
        ):
            raise NoAnswer(f"{service} sent a reply that is not its JSON (HTTP {reply.status_code})")
        return content if isinstance(content, dict) else {}, date

    def _refusal(self, service: str, status: int, reason: str, content: object) -> CloudError:
        fault = content if isinstance(content, dict) else {}
        nested = (value for value in fault.values() if isinstance(value, dict) and "message" not in fault)
        details = next(nested, fault)
        cause = " ".join(self.login.redact(str(details.get("message") or fault.get("faultstring") or reason)).split())[
            :600
        ]
        message = f"{service} answered {status}: {cause}"
        if status == 429:
            return _SlowDown(message, status)
        # Octavia's 501 says that the provider lacks a feature.
        if (status >= 500 and not (status == 501 and "faultstring" in fault)) or status == 408:
            return NoAnswer(message, status)
        # HTTPNotFound is how Neutron answers for an unknown path, and how it hides a refusal by policy.
        is_own = fault.keys() & {"itemNotFound", "NeutronError", "faultstring"} or "_not_found" in str(
            fault.get("type")
        )
        if status == 404 and is_own and details.get("type") != "HTTPNotFound":
            return NotFound(message, status)
        if status in {409, 412} and details.get("type") != "OverQuota":
            return Conflict(message, status)
        return CloudError(message, status)


def _timestamp(http_date: str | None) -> float | None:
    try:
        return parsedate_to_datetime(http_date or "").timestamp()
    except ValueError:
        return None
