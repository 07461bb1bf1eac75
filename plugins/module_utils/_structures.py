"""Lists and mappings, whether they come as such or as the text of a survey or of `-e key=value`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


class _Bare(str):
    """A value that stood without quotes in YAML text."""

    __slots__ = ()


def _without_comments(source: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*|^---\s*$", "", source)


def looks_like_yaml(value: object) -> bool:
    start = r"\s*(\{|\[(?!\w+:\w+(:\d+)?\])|-\s|\w+:\s)"
    return isinstance(value, str) and bool(re.match(start, _without_comments(value)))


def is_plain_list(value: object) -> bool:
    """Whether `items` would split it at commas and line ends."""
    return isinstance(value, str) and not looks_like_yaml(value)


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
    TextLoader.add_constructor(
        "tag:yaml.org,2002:str", lambda _, node: node.value if getattr(node, "style", None) else _Bare(node.value)
    )
    try:
        # JSON may be indented with tabs, which YAML refuses.
        return yaml.load(source.replace("\t", " ") if source.lstrip().startswith(("[", "{")) else source, TextLoader)
    except yaml.YAMLError as error:
        # The error's own text quotes the source, which may hold a secret.
        place = getattr(error, "problem_mark", None)
        raise ValueError("is not valid YAML or JSON" + (f" at line {place.line + 1}" if place else "")) from None


def items(value: Any) -> list[Any]:
    """A list; or as text, YAML, JSON, or values on separate lines or between commas."""
    if is_plain_list(value):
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
