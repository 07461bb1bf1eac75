"""The figures of every round, kept in a file so that the long cases can be run one at a time."""

import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from .measure import Figures

TITLES = {
    "provision": "Provision {:,}",
    "rerun": "Unchanged rerun of {:,}",
    "teardown": "Tear down {:,}",
    "provision-fleet": "Provision {:,}",
    "rerun-fleet": "Unchanged rerun of {:,}",
    "rerun-hosts": "Unchanged rerun of {:,} hosts",
    "whole-provision": "Provision {:,}, whole",
    "whole-rerun": "Unchanged rerun of {:,}, whole",
    "whole-teardown": "Tear down {:,}, whole",
    "whole-rerun-fleet": "Unchanged rerun of {:,}, whole",
    "balanced": "Provision {:,}, balanced",
    "resize": "Resize {:,}",
    "rebuild": "Rebuild {:,}",
    "import": "Import {:,} servers",
    "survey": "Survey {:,} projects",
    "inventory": "Inventory of {:,} hosts",
    "sweep": "Plan a sweep of {:,} ports",
    "orphans": "Delete {:,} orphans",
    "notice": "Delete {:,} orphans that are due",
    "check": "Plan {:,} instances",
    "check-hosts": "Plan {:,} hosts",
    "check-user-data": "Plan {:,} instances with user data",
    "crowded-provision": "Provision {:,}",
    "crowded-teardown": "Tear down {:,}",
    "stragglers": "Provision {:,}, two at a time",
}


class Row(NamedTuple):
    kind: str
    size: int
    distant: bool

    @property
    def title(self) -> str:
        return TITLES[self.kind].format(self.size) + (", distant" if self.distant else "")


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        stored = json.loads(path.read_text()) if path.exists() else []
        self.samples: dict[Row, dict[str, list[Figures]]] = {Row(*row): samples for row, samples in stored}
        self.fresh: set[Row] = set()

    def add(self, row: Row, who: str, figures: Figures) -> None:
        """A row is replaced whole, so that its ratios always come from one run."""
        if row not in self.fresh:
            self.fresh.add(row)
            self.samples[row] = {}
        self.samples[row].setdefault(who, []).append(figures)
        self.path.write_text(json.dumps(list(self.samples.items())))

    def rows(self) -> list[Row]:
        return sorted(self.samples, key=lambda row: (list(TITLES).index(row.kind), row))

    def medians(self, row: Row) -> dict[str, Figures]:
        return {
            who: {name: median(sample[name] for sample in samples) for name in samples[0]} | {"rounds": len(samples)}
            for who, samples in self.samples[row].items()
        }
