# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Aligned text tables for the roles' summaries."""

from __future__ import annotations

DOCUMENTATION = r"""
name: table
short_description: Lay out a list of mappings as lines of aligned text
version_added: 1.0.0
author: The portkeeper maintainers (!UNKNOWN)
description:
  - Gives a heading and one line per row. As the C(msg) of M(ansible.builtin.debug), each prints on a line of its own.
  - A missing or empty value shows as V(-), and a list as its items between commas.
  - Line breaks and other control characters in a value become spaces.
positional: columns, limit
options:
  _input:
    description: The rows.
    type: list
    elements: dict
    required: true
  columns:
    description: The keys to show, in order. In capitals, they are also the headings.
    type: list
    elements: str
    required: true
  limit:
    description: How many rows to show. A last line counts the rest.
    type: int
    default: 50
"""

EXAMPLES = r"""
- name: Show what a cleanup deleted
  ansible.builtin.debug:
    msg: "{{ cleanup.deleted | portkeeper.openstack.table(['kind', 'name', 'reason'], limit=20) }}"
"""

RETURN = r"""
_value:
  description: The lines. With no rows there are none.
  type: list
  elements: str
"""

from collections.abc import Callable

from ..plugin_utils._reports.summary import table


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[str]]]:
        return {"table": table}
