"""Draws the chart of speeds from the first table of ratios in docs/reference/performance.md."""

import math
import re
import sys
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
CHART = DOCS / "speed.svg"

COLOURS = {"DuckLake": "#d97a1f", "Lance": "#2f7fc1"}
LEFT, DECADE, TOP, PITCH = 215, 260, 44, 22
LEAST, MOST = 0.5, 30


def read_bars() -> list[tuple[str, str, str]]:
    """Each step, peer and ratio of the rows that compare a merge-on-read table with the peers."""
    page = (DOCS / "reference/performance.md").read_text()
    steps = re.findall(r"^\| Times as fast \|(.*)\|$", page, re.MULTILINE)[0].split("|")
    ratios = {}
    for peer in COLOURS:
        row = re.findall(rf"^\| Merge-on-read, against {re.escape(peer)} \|(.*)\|$", page, re.M)[0]
        for step, cell in zip(steps, row.split("|"), strict=True):
            ratios[step.strip(), peer] = re.sub(r"\*| \(.*", "", cell.strip())
    pairs = [(step.strip(), peer) for step in steps for peer in COLOURS]
    return [(*pair, ratios[pair]) for pair in pairs if ratios[pair]]


def draw() -> str:
    def place(ratio: float) -> int:
        return LEFT + round(DECADE * math.log10(ratio / LEAST))

    def text(x: int, y: int, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    bars = read_bars()
    width, bottom = place(MOST) + 20, TOP + PITCH * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(10, 22, "Times as fast as the peer: merge-on-read, random keys, two cores"),
    ]
    for tick in (1, 2, 5, 10, 20):
        parts.append(f'<path d="M{place(tick)} {TOP - 6}V{bottom}" stroke="#bbb"/>')
        parts.append(text(place(tick), bottom + 18, str(tick), "middle"))
    for row, (step, peer, ratio) in enumerate(bars):
        y = TOP + PITCH * row
        begin, end = sorted((place(1), place(float(ratio))))
        parts += [
            text(10, y + 12, "" if row > 0 and bars[row - 1][0] == step else step),
            text(LEFT - 8, y + 12, peer, "end"),
            f'<rect x="{begin}" y="{y}" width="{end - begin}" height="15" fill="{COLOURS[peer]}"/>',
            text(end + 5, y + 12, ratio),
        ]
    return "\n".join([*parts, "</svg>", ""])


if __name__ == "__main__":
    if "--check" not in sys.argv:
        CHART.write_text(draw())
    elif CHART.read_text() != draw():
        sys.exit(f"{CHART} is out of date; run `make docs`")
