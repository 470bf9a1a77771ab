"""Turns the benchmarks' rows into the tables of docs/performance.md, and its chart.

A table that has no results in the folder stays as it is.

usage: publish.py RESULTS_FOLDER
"""

import json
import re
import sys
from dataclasses import dataclass
from html import escape
from math import log2
from pathlib import Path

from report import ROOT

UNITS: dict[str, list[tuple[float, str]]] = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "B": [(2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")],
    "": [(1, "")],
}


@dataclass
class Row:
    work: str
    beside: str
    ours: float
    theirs: float
    unit: str
    at_most: float | None

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.ratio > self.at_most

    def amount(self, value: float) -> str:
        units = UNITS[self.unit]
        scale, name = next((unit for unit in units if value >= unit[0]), units[-1])
        return f"{three_digits(value / scale)} {name}".strip()

    def markdown(self) -> str:
        target = "" if self.at_most is None else three_digits(self.at_most)
        cells = self.work, self.beside, self.amount(self.ours), self.amount(self.theirs)
        verdict = ", **missed**" if self.missed else ""
        return f"| {' | '.join(cells)} | {three_digits(self.ratio)} | {target}{verdict} |"


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.9f}".rstrip("0").rstrip(".")


def table(rows: list[Row]) -> str:
    head = (
        "| Work | Beside | preheat | Other | Ratio | Target, at most |\n|---|---|--:|--:|--:|--:|"
    )
    return "\n".join([head, *(row.markdown() for row in rows)])


def chart(page: str) -> str:
    """A bar for each row of the page that has a target: its margin, on a scale of doublings."""
    axis, step, pitch = 800, 40, 18
    marks = []
    rows = re.findall(r"^\| (.+) \| (.+) \|.+\|.+\| ([\d.]+) \| ([\d.]+)(.*) \|$", page, re.M)
    for i, (work, beside, ratio, target, missed) in enumerate(rows):
        margin = float(target) / max(float(ratio), 1e-9)
        y, length = 40 + pitch * i, step * max(-2.0, min(log2(margin), 5.0))
        label = escape(f"{work} / {beside}".replace("`", "")[:110])
        colour = "#c0392b" if missed else "#2874a6"
        marks += [
            f'<text x="{axis - 2 * step - 8}" y="{y + 11}" text-anchor="end">{label}</text>',
            f'<rect x="{axis + min(length, 0):.0f}" y="{y}" width="{abs(length) + 1:.0f}"'
            f' height="13" fill="{colour}"/>',
        ]
    height = 50 + pitch * len(rows)
    for power in range(-2, 6):
        x, name = axis + step * power, "target" if power == 0 else f"{2.0**power:g}×"
        marks += [
            f'<path d="M{x} 34V{height - 8}" stroke="#000" opacity="{0.15 if power else 1}"/>',
            f'<text x="{x}" y="26" text-anchor="middle">{name}</text>',
        ]
    size = f'width="{axis + 6 * step}" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif"'
    background = f'<rect {size} fill="#fff"/>'
    return "\n".join([f'{opening} font-size="12">', background, *marks, "</svg>\n"])


def main() -> None:
    page = ROOT / "docs/performance.md"
    text, everything = page.read_text(), []
    for name in re.findall(r"<!-- (\w+) -->", text):
        results = Path(sys.argv[1], f"{name}.jsonl")
        if not results.exists():
            continue
        rows = [Row(**json.loads(line)) for line in results.read_text().splitlines()]
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        text = before + marker + table(rows) + "\n" + re.sub(r"\A(\|.*\n)*", "", rest)
        everything += rows
    page.write_text(text)
    page.with_suffix(".svg").write_text(chart(text))
    print(table(everything))


if __name__ == "__main__":
    main()
