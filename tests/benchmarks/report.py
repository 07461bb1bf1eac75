"""The figures as Markdown tables, and as a chart."""

from collections.abc import Iterator, Sequence

from .contenders import FLOOR, OURS, PEER, TOFU
from .goals import verdicts
from .results import Results, Row

COLOURS = {FLOOR: "#9aa4af", OURS: "#0b6bcb", PEER: "#d9822b", TOFU: "#8250df"}
COLUMN_WIDTH, LABEL_WIDTH, LONGEST_BAR = 430, 112, 240
MARGIN, HEADING_HEIGHT, PANEL_HEIGHT, BAR_HEIGHT = 20, 44, 92, 19


def table(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    header, *body = ([cell.ljust(width) for cell, width in zip(line, widths, strict=True)] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["-" * width for width in widths], *body))


def figures_table(results: Results, rows: Sequence[Row]) -> str:
    lines = [["Case", "Run", "Rounds", "Wall, s", "Ratio", "CPU, s", "MiB", "Requests"]]
    for row in rows:
        medians = results.medians(row)
        base = medians.get(OURS) or next(iter(medians.values()))
        for index, (who, figures) in enumerate(medians.items()):
            cells = "{rounds} {wall:.1f} {ratio:.2f} {cpu:.1f} {memory:.0f} {requests:.0f}"
            numbers = cells.format(**figures, ratio=figures["wall"] / base["wall"]).split()
            lines.append(["" if index else row.title, who, *numbers])
    return table(lines)


def goals_table(results: Results, rows: Sequence[Row]) -> str:
    lines = [["Case", "Goal", "Figure", "Met"]]
    for row in rows:
        for index, (goal, figure, met) in enumerate(verdicts(row.kind, results.medians(row))):
            lines.append(["" if index else row.title, goal, figure, "yes" if met else "NO"])
    return table(lines)


def chart(results: Results) -> str:
    """A panel for each row that compares contenders, each on a linear scale of its own."""
    rows = [row for row in results.rows() if len(results.samples[row].keys() & COLOURS.keys()) > 1]
    width, height = 2 * COLUMN_WIDTH + MARGIN, HEADING_HEIGHT + PANEL_HEIGHT * ((len(rows) + 1) // 2) + MARGIN // 2
    heading = "Wall time, shorter is better. Each panel has its own scale; the floor is the bare API."
    parts = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            ' font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">'
        ),
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        f'<text x="{MARGIN}" y="26" font-size="15">{heading}</text>',
    ]
    for index, row in enumerate(rows):
        left, top = MARGIN + index % 2 * COLUMN_WIDTH, HEADING_HEIGHT + index // 2 * PANEL_HEIGHT
        parts += [f'<g transform="translate({left} {top})">', *panel(results, row), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def panel(results: Results, row: Row) -> Iterator[str]:
    walls = {who: figures["wall"] for who, figures in results.medians(row).items() if who in COLOURS}
    yield f'<text y="14" font-weight="bold">{row.title}</text>'
    for index, (who, wall) in enumerate(walls.items()):
        top, length = 22 + index * BAR_HEIGHT, max(1, round(LONGEST_BAR * wall / max(walls.values())))
        yield f'<text y="{top + 12}">{who}</text>'
        yield f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length}" height="{BAR_HEIGHT - 4}" fill="{COLOURS[who]}"/>'
        yield f'<text x="{LABEL_WIDTH + length + 6}" y="{top + 12}">{wall:.1f} s</text>'
