"""Lists and mappings, whether they come as such or as the text of a survey or of `-e key=value`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sized
from contextlib import suppress
from typing import Any, TypeVar

S = TypeVar("S", bound=Sized)

MAX_DEPTH = 50
MAX_VALUES = 1_000_000
TOO_DEEP = f"is nested more deeply than the limit of {MAX_DEPTH} levels, or holds itself"
TOO_LARGE = f"holds more values than the limit of {MAX_VALUES}"
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}
# YAML reads `web #1` as `web` and a comment, which is seldom what was meant.
_DOUBTFUL_COMMENT = re.compile(r"[ \t]+#(?:[^\s#]|[ \t]*\d+[ \t\r]*$)", re.MULTILINE)
_QUOTED_OR_TAB = re.compile(r"""("(?:\\.|[^"\\])*"?|'[^']*'?)|\t""")


class _Bare(str):
    """A value that stood without quotes in YAML text."""

    __slots__ = ()


def check_size(value: Any) -> None:
    """Level by level, so that no input, however it shares its parts, costs more than the limits."""
    level, total = [value], 0
    for _ in range(MAX_DEPTH):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, (dict, list))
        ]
        total += sum(map(len, containers))
        if total > MAX_VALUES:
            raise ValueError(TOO_LARGE)
        if not (level := [item for container in containers for item in container]):
            return
    raise ValueError(TOO_DEEP)


def _refuse_doubtful_comment(name: str, source: str, end: int) -> None:
    if _DOUBTFUL_COMMENT.match(source, end):
        raise ValueError(f"the # after {name!r} may begin a comment or not; quote the name, or put words after '# '")


def _check_events(source: str) -> None:
    """Before the loader, which recurses, and which expands merges whatever that costs."""
    import yaml

    sizes: dict[str, int] = {}
    enclosing: list[tuple[Any, int]] = []
    total, may_be_name = 0, False
    event: Any
    for event in yaml.parse(source, yaml.SafeLoader):
        if getattr(event, "tag", None) not in {None, *_PLAIN_TAGS}:
            raise ValueError(f"has a YAML tag at line {event.start_mark.line + 1} that is not for plain data")
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            start, before = enclosing.pop()
            sizes[start.anchor] = total - before
        elif isinstance(event, yaml.ScalarEvent) and not event.style and event.end_mark and may_be_name:
            _refuse_doubtful_comment(event.value, source, event.end_mark.index)
        is_alias = isinstance(event, yaml.AliasEvent)
        if len(enclosing) > MAX_DEPTH or (is_alias and any(start.anchor == event.anchor for start, _ in enclosing)):
            raise ValueError(TOO_DEEP)
        total += sizes.get(event.anchor, 1) if is_alias else not isinstance(event, yaml.CollectionEndEvent)
        if total > 2 * MAX_VALUES:  # keys count here
            raise ValueError(TOO_LARGE)
        in_list = any(isinstance(start, yaml.SequenceStartEvent) for start, _ in enclosing[-1:])
        may_be_name = in_list or getattr(event, "value", None) == "name"


def _without_comments(source: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*|^---\s*$", "", source)


def _looks_like_yaml(value: object) -> bool:
    start = r"\s*(\{|\[(?!\w+:\w+(:\d+)?\])|-\s|\w+:\s)"
    return isinstance(value, str) and bool(re.match(start, _without_comments(value)))


def is_structured(value: object) -> bool:
    """Whether it is a mapping, or text that is to be read as YAML."""
    return isinstance(value, Mapping) or _looks_like_yaml(value)


def is_plain_list(value: object) -> bool:
    """Whether `items` would split it at commas and line ends."""
    return isinstance(value, str) and not _looks_like_yaml(value)


def _scalar(loader: Any, node: Any) -> str:
    written = loader.construct_scalar(node)
    # JSON escapes a character beyond 16 bits in two halves, which YAML leaves apart.
    return str(written.encode("utf-16", "surrogatepass").decode("utf-16")) if node.style else _Bare(written)


def _load_yaml(source: str) -> Any:
    import yaml

    class TextLoader(yaml.SafeLoader):
        """Keeps `no`, `1.10` and MAC addresses as they were typed."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            # YAML would keep only the last, and a dropped exclusion widens a deletion.
            for key, count in Counter(str(key.value) for key, _ in node.value).items():
                if count > 1:
                    raise ValueError(f"repeats the key {key}; start each entry of a list with '- '")
            return super().construct_mapping(node, deep)

    TextLoader.yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    TextLoader.add_constructor("tag:yaml.org,2002:str", _scalar)
    if source.lstrip().startswith(("[", "{")):
        # JSON may be indented with tabs, which YAML refuses.
        source = _QUOTED_OR_TAB.sub(lambda found: found[1] or " ", source)
    try:
        _check_events(source)
        loaded = yaml.load(source, TextLoader)
    except yaml.YAMLError as error:
        # The error's own text quotes the source, which may hold a secret.
        place = getattr(error, "problem_mark", None)
        raise ValueError("is not valid YAML or JSON" + (f" at line {place.line + 1}" if place else "")) from None
    except LookupError:
        raise ValueError("has a value that does not fit its YAML tag") from None
    check_size(loaded)
    return loaded


def items(value: Any) -> list[Any]:
    """A list; or as text, YAML, JSON, or values on separate lines or between commas."""
    if is_plain_list(value):
        for line in re.finditer(r"(?m)^[^#\n]*[^#\s]", value):
            _refuse_doubtful_comment(line[0].rpartition(",")[2].strip(), value, line.end())
        written = _without_comments(value)
        if value.strip() and not written.strip():
            raise ValueError("holds only a comment; write [] for an empty list")
        parts = (part.strip() for part in re.split(r"[,\r\n]", written))
        return [re.sub(r"^([\"'])(.*)\1$", r"\2", part) for part in parts if part]
    if isinstance(value, str):
        value = _load_yaml(value)
    if value is None:
        return []
    return list(value) if isinstance(value, (list, tuple)) else [value]


def within(limit: int | None, entries: S) -> S:
    """The entries, unless there are more than the limit."""
    if limit is not None and len(entries) > limit:
        raise ValueError(f"has {len(entries)} entries, and the limit is {limit}")
    return entries


def named_items(value: Any) -> list[Any]:
    """A list whose entries have a name, which people also write as a mapping of the names to the options."""
    entries = items(value)
    only = entries[0] if len(entries) == 1 and isinstance(entries[0], Mapping) else {}
    if only and "name" not in only and all(item is None or isinstance(item, Mapping) for item in only.values()):
        raise ValueError(f"must be a list, not a mapping of names; write [{{name: {next(iter(only))}, ...}}]")
    return entries


def mapping(value: Any) -> dict[str, Any]:
    loaded = _load_yaml(value) if isinstance(value, str) else value
    if not isinstance(loaded, Mapping):
        raise ValueError("must be a mapping of keys to values")
    return dict(loaded)


def free_form(value: Any) -> dict[str, Any]:
    """A mapping that is passed on unread, so its booleans and numbers must be real ones even if it came as text."""

    def typed(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {str(key): typed(nested) for key, nested in item.items()}
        if isinstance(item, list):
            return [typed(nested) for nested in item]
        if isinstance(item, _Bare) and re.fullmatch(r"[\w.+-]+", item):
            import yaml

            with suppress(yaml.YAMLError):
                return read if isinstance(read := yaml.safe_load(str(item)), (int, float)) else str(item)
        return item

    return {str(key): typed(item) for key, item in mapping(value).items()}
