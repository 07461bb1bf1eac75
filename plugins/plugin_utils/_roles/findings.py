"""Collects what is wrong with the hosts' variables, to say each thing once for all the hosts that share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ansible.errors import AnsibleError

from ...module_utils._base.problems import NAMES_SHOWN
from ...module_utils._base.words import some


def hosts_label(names: Sequence[str]) -> str:
    return f"host{'s' * (len(names) > 1)} {some(names, NAMES_SHOWN)}"


class Findings:
    """Errors and warnings, each with the hosts that it is about."""

    def __init__(self, *, names_hosts: bool) -> None:
        self._names_hosts = names_hosts
        self._hosts: dict[tuple[bool, str], dict[str, None]] = defaultdict(dict)

    def error(self, words: str, *hosts: str) -> None:
        self._hosts[True, words].update(dict.fromkeys(hosts))

    def warn(self, words: str, *hosts: str) -> None:
        self._hosts[False, words].update(dict.fromkeys(hosts))

    @contextmanager
    def catching(self, *hosts: str) -> Iterator[None]:
        """Note what the block raises as an error of these hosts."""
        try:
            yield
        except (AnsibleError, ValueError) as cause:
            self.error(str(cause), *hosts)

    @property
    def errors(self) -> list[str]:
        return self._messages(errors=True)

    @property
    def warnings(self) -> list[str]:
        return self._messages(errors=False)

    def _messages(self, *, errors: bool) -> list[str]:
        return [
            f"{hosts_label(list(hosts))}: {words}" if hosts and self._names_hosts else words
            for (is_error, words), hosts in self._hosts.items()
            if is_error == errors
        ]
