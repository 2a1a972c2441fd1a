"""The benchmark's first row, as bars in an SVG."""

from html import escape
from typing import Any

from bench import report
from bench.rounds import Runs

LABELS, PANEL, BAR, LINE, TOP = 215, 290, 230, 24, 56
OURS = ("Decant", "plug-in", "GenAI", "portable")


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(words)}</text>'


def panel(runs: Runs, names: list[str], key: str, title: str, x: int) -> list[str]:
    rates = [report.median(runs, name, key) for name in names]
    parts = [text(x, TOP - 10, title, 'font-weight="bold"')]
    for index, (name, rate) in enumerate(zip(names, rates, strict=True)):
        y, width = TOP + index * LINE, BAR * rate / max(rates)
        colour = "#8e1b3e" if name.startswith(OURS) else "#a5abb3"
        parts.append(f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{LINE - 6}" fill="{colour}"/>')
        parts.append(text(x + width + 6, y + 14, f"{rate:.0f}"))
    return parts


def draw(results: dict[str, Any]) -> str:
    row: dict[str, Any] = results["rows"][0]
    runs: Runs = row["runs"]
    names = sorted(filter(runs.get, runs), key=lambda name: -report.median(runs, name, "decode_tps"))
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 20, f"{row['name']}, {results['threads']} threads of {results['cpu']}"),
        *(text(LABELS - 8, TOP + i * LINE + 14, name, 'text-anchor="end"') for i, name in enumerate(names)),
        *panel(runs, names, "prefill_tps", "Prefill, tokens a second", LABELS),
        *panel(runs, names, "decode_tps", "Decode, tokens a second", LABELS + PANEL),
    ]
    size = f'width="{LABELS + 2 * PANEL}" height="{TOP + len(names) * LINE + 6}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>\n"])
