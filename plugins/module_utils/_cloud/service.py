"""One service's API: its URL, its clock, and listings that are whole or fail."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from .._base.errors import CloudError, NoAnswer, NotFound, tolerating
from .._base.parallel import Once, SharedRead, each
from .._base.polling import LAG_SECONDS, SharedPoll, despite_lag
from .._model.connection import Project
from .._model.resource import Json
from .transport import Transport

# Common web servers refuse a request line of more than 8 KiB.
MAX_FILTER_LENGTH = 6000
LISTING_ATTEMPTS = 3

Query = Mapping[str, Any]
T = TypeVar("T")


def segment(value: str) -> str:
    return quote(value, safe="")


class Service:
    title: str
    catalog_type: str
    # Asked of version discovery, which sends a request only if the catalog's URL does not name it.
    api_version: str | None = None
    # Appended to the catalog's URL instead, where that URL never names one.
    version_path = ""

    def __init__(self, transport: Transport, other: Project | None = None) -> None:
        """`other` is the project to read in place of the token's, which takes the right to see them all."""
        self._transport = transport
        self.other = other
        self.project_id = other.id if other else transport.login.project_id
        # For the listings of Nova and Cinder.
        self._owner: Query = {"all_tenants": 1, **({"project_id": other.id} if other.id else {})} if other else {}
        self._catalog_url = Once(lambda: transport.login.endpoint(self.catalog_type, self.api_version))
        self._clock_offset = time.time() - time.monotonic()
        self._polls: dict[Hashable, SharedPoll[Any]] = {}
        self._reads: dict[Hashable, SharedRead[Any]] = {}

    @property
    def available(self) -> bool:
        return self._catalog_url() is not None

    @property
    def url(self) -> str:
        url = self._catalog_url()
        if url is None:
            raise CloudError(f"the cloud has no {self.title} ({self.catalog_type}) in this region and interface")
        return url.removesuffix(self.version_path) + self.version_path

    def now(self) -> float:
        """The time by this service's clock, as of its last reply's Date."""
        return time.monotonic() + self._clock_offset

    def shared_poll(self, key: Hashable, fetch: Callable[[set[str]], T]) -> SharedPoll[T]:
        """One for everyone who waits under this key."""
        return self._polls.setdefault(key, SharedPoll(fetch))

    def shared_read(self, key: Hashable, fetch: Callable[[set[str]], T]) -> SharedRead[T]:
        """One for everyone who reads under this key."""
        return self._reads.setdefault(key, SharedRead(fetch))

    def headers(self) -> dict[str, str]:
        return {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        repeatable: bool | None = None,
    ) -> Json:
        reply, date = self._transport.send(
            self.title,
            method,
            self.url + path,
            body,
            {**self.headers(), **(headers or {})},
            repeatable=method != "POST" if repeatable is None else repeatable,
        )
        if date:
            self._clock_offset = date - time.monotonic()
        if method == "POST":
            items = (item for part in reply.values() for item in (part if isinstance(part, list) else [part]))
            made = (item["id"] for item in items if isinstance(item, dict) and item.get("id"))
            self._transport.made_at.update(dict.fromkeys(made, time.monotonic()))
        elif method == "DELETE":
            self._transport.made_at.pop(urlsplit(path).path.rpartition("/")[2], None)
        return reply

    def has_written_since(self, moment: float) -> bool:
        """To any service, by the monotonic clock."""
        return self._transport.written_at >= moment

    def just_made(self, ids: Iterable[str]) -> bool:
        """Whether we made one of them, in any service, so recently that a replica may not have it yet."""
        since = time.monotonic() - LAG_SECONDS
        return any(self._transport.made_at.get(key, since) > since for key in ids)

    def get(self, path: str, key: str) -> Json | None:
        """The resource, or None on the service's own 404."""

        def read() -> Json | None:
            with suppress(NotFound):
                return cast(Json, self._part(self.request("GET", path), key))
            return None

        return despite_lag(read, lambda found: not found and self.just_made([path.rpartition("/")[2]]))

    def delete(self, path: str, headers: Mapping[str, str] | None = None) -> None:
        with suppress(NotFound):
            self.request("DELETE", path, headers=headers)

    def edit_tags(self, path: str, add: Collection[str], remove: Collection[str]) -> None:
        """As a whole list, freshly read: the services misread a tag in a URL that has a dot or is not ASCII."""
        if add or remove:
            present = self._part(self.request("GET", path), "tags", list)
            self.request("PUT", path, {"tags": sorted({*present, *add}.difference(remove))})

    def delete_keys(self, path: str, keys: Collection[str]) -> None:
        """Of metadata, in one write."""
        if keys:
            present = self._part(self.request("GET", path), "metadata")
            self.request("PUT", path, {"metadata": {key: value for key, value in present.items() if key not in keys}})

    def listing(self, path: str, key: str, query: Query | None = None) -> list[Json]:
        """Every item of every page. A list as a filter matches any of its values, so an empty one matches none."""
        query = dict(query or {})
        lists = [name for name, value in query.items() if isinstance(value, list) and name != "fields"]
        if not lists:
            return self._all_pages(path, key, query)
        if not all(query[name] for name in lists):
            return []
        longest = max(lists, key=lambda name: len(query[name]))
        batches = each(
            lambda values: self._all_pages(path, key, {**query, longest: values}), _batches(longest, query[longest])
        )
        return list({item["id"]: item for batch in batches for item in batch}.values())

    def listing_if_allowed(self, path: str, key: str, query: Query | None = None) -> list[Json]:
        with tolerating(403):
            return self.listing(path, key, query)
        return []

    def _all_pages(self, path: str, key: str, query: Query) -> list[Json]:
        items: list[Json] = []
        page: dict[str, str] = {}
        markers: set[str] = set()
        restarts = 0
        while True:
            encoded = urlencode({**query, **page}, doseq=True)
            try:
                reply = self.request("GET", f"{path}?{encoded}" if encoded else path)
            except CloudError as error:
                restarts += 1
                if not page or error.status not in {400, 404} or restarts == LISTING_ATTEMPTS:
                    raise
                # The item that marked our place was deleted between two pages.
                items, page, markers = [], {}, set()
                continue
            items += self._part(reply, key, list)
            if not all(isinstance(item, dict) for item in reply[key]):
                raise NoAnswer(f"{self.title} sent {key} that are no records")
            page = self._next_page(reply)
            if not page:
                return items
            if "marker" not in page or page["marker"] in markers:
                raise CloudError(f"{self.title} sent a page of {key} that does not lead to the next one")
            markers.add(page["marker"])

    def _next_page(self, reply: Json) -> dict[str, str]:
        """Only the position is taken from a link: behind a proxy, its host is often one that clients cannot reach."""
        # Not always named after the items: Cinder's volume_types have volume_type_links.
        links = [link for key, value in reply.items() if key.endswith("_links") for link in value or ()]
        # Keystone's links are a mapping, and Glance's link stands alone.
        holder = reply["links"] if isinstance(reply.get("links"), dict) else reply
        href = next((link["href"] for link in links if link.get("rel") == "next"), holder.get("next"))
        if not href:
            return {}
        return {name: value for name, value in parse_qsl(urlsplit(href).query) if name in {"marker", "limit"}} or {
            "": ""
        }

    def _part(self, reply: Json, key: str, shape: type = dict) -> Any:
        if not isinstance(reply.get(key), shape):
            raise NoAnswer(f"{self.title} sent a reply without {key}")
        return reply[key]


def _batches(name: str, values: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for value in dict.fromkeys(values):
        size = len(urlencode({name: value})) + 1
        if batch and length + size > MAX_FILTER_LENGTH:
            yield batch
            batch, length = [], 0
        batch.append(value)
        length += size
    yield batch
