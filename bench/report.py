"""The benchmark's results as Markdown."""

import statistics
from typing import Any

Runs = dict[str, dict[str, list[dict[str, float]]]]  # by runner, by setting and by round


def best_rounds(runs: Runs, runner: str, key: str) -> list[float]:
    """One figure of each round, under the setting with the best median. A rate is better high, and the others low."""
    settings = [[figures[key] for figures in rounds] for rounds in runs.get(runner, {}).values() if key in rounds[0]]
    return (max if key.endswith("_tps") else min)(settings, key=statistics.median, default=[])


def median(runs: Runs, runner: str, key: str) -> float:
    return statistics.median(best_rounds(runs, runner, key) or [0])


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows)


def heading(results: dict[str, Any]) -> str:
    limits = results["limits"]
    return (
        f"{results['cpu']}, {results['threads']} threads: {limits['bytes_per_s'] / 1e9:.0f} GB and "
        f"{limits['multiplications_per_s'] / 1e9:.0f} G int8 multiplications a second.\nMedians, with their ranges.\n"
    )


def speed_cells(runs: Runs, runner: str, key: str, limit: float) -> list[str]:
    rounds, peer = best_rounds(runs, runner, key), median(runs, "llama.cpp", key)
    if not rounds:
        return [""] * 3
    middle = statistics.median(rounds)
    return [
        f"{middle:.1f} ({min(rounds):.1f}-{max(rounds):.1f})",
        f"{middle / peer:.2f}" if peer else "",
        f"{middle / limit:.0%}" if limit else "",
    ]


def table(row: dict[str, Any], limits: dict[str, float]) -> str:
    runs, work = row["runs"], row["work"]
    title, ratios = f"{row['name']}, {work['file_bytes'] / 2**20:.0f} MiB", ["/ llama.cpp", "/ limit"]
    rows = [[title, "prefill tok/s", *ratios, "decode tok/s", *ratios, "first token s", "peak MiB"]]
    for runner in runs:
        prefill = speed_cells(runs, runner, "prefill_tps", limits["multiplications_per_s"] / work["multiplications"])
        decode = speed_cells(runs, runner, "decode_tps", limits["bytes_per_s"] / work["bytes"])
        first, peak = median(runs, runner, "first_token_s"), median(runs, runner, "peak_rss_mib")
        rows.append([runner, *prefill, *decode, f"{first:.2f}" if first else "", f"{peak:.0f}" if peak else ""])
    return markdown(rows) + "".join(f"{name} failed: {reason}\n" for name, reason in row["failures"].items())


def growth(points: list[dict[str, float]]) -> str:
    names = {"depth": "tokens before", "prefill_ms": "prefill, ms a token", "decode_ms": "decode, ms a token"}
    return markdown([[name, *(str(point[key]) for point in points)] for key, name in names.items()])
