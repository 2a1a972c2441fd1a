"""The benchmark's results as Markdown."""

import statistics
from typing import Any

from bench.rounds import DECODE, PREFILL, Runs, fastest, values
from bench.runners import Q8_0_CACHE, TEXT_LENGTH, Figures


def best_setting(runs: Runs, runner: str, test: str) -> str | None:
    """One that was dropped after a single round counts only if all were."""
    rounds = runs.get(runner, {})
    setting = fastest(rounds, test, least_rounds=2)
    return fastest(rounds, test) if setting is None else setting


def best_rounds(runs: Runs, runner: str, key: str) -> list[float]:
    """One figure of each round, under the best setting. The first token and the memory go with the prefill."""
    test = DECODE if key == DECODE else PREFILL
    setting = best_setting(runs, runner, test)
    if setting is None:
        return []
    return values([figures for figures in runs[runner][setting] if figures.get(test)], key)


def median(runs: Runs, runner: str, key: str) -> float:
    return statistics.median(best_rounds(runs, runner, key) or [0])


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows)


def heading(results: dict[str, Any]) -> str:
    limits = results["limits"]
    return (
        f"{results['cpu']}, {results['threads']} threads: {limits['bytes_per_s'] / 1e9:.1f} GB "
        f"({limits['median_bytes_per_s'] / 1e9:.1f} in a median try) and "
        f"{limits['multiplications_per_s'] / 1e9:.0f} G int8 multiplications a second.\nMedians, with their ranges.\n"
    )


def spread(rounds: list[float], digits: int = 1) -> str:
    if not rounds:
        return ""
    return f"{statistics.median(rounds):.{digits}f} ({min(rounds):.{digits}f}-{max(rounds):.{digits}f})"


def ratio(rate: float, other: float) -> str:
    return f"{rate / other:.2f}" if rate and other else ""


def notes(row: dict[str, Any]) -> str:
    return "".join(f"{name} cannot run it: {reason}\n" for name, reason in row["failures"].items())


def speed_cells(runs: Runs, runner: str, test: str, limit: float) -> list[str]:
    """Decant's own rate is that with the same type of cache."""
    rate = median(runs, runner, test)
    ours = median(runs, "Decant" + Q8_0_CACHE if runner.endswith(Q8_0_CACHE) else "Decant", test)
    share = f"{rate / limit:.0%}" if rate and limit else ""
    return [spread(best_rounds(runs, runner, test)), ratio(ours, rate), share]


def speeds(name: str, row: dict[str, Any], limits: dict[str, float]) -> str:
    runs, work = row["runs"], row["work"]
    title, ratios = f"{name}, {work['file_bytes'] / 2**20:.0f} MiB", ["Decant / it", "/ limit"]
    rows = [[title, "prefill tok/s", *ratios, "decode tok/s", *ratios, "first token s", "peak MiB", "best settings"]]
    for runner in filter(runs.get, runs):
        prefill = speed_cells(runs, runner, PREFILL, limits["multiplications_per_s"] / work["multiplications"])
        decode = speed_cells(runs, runner, DECODE, limits["bytes_per_s"] / work["bytes"])
        first, peak = median(runs, runner, "first_token_s"), median(runs, runner, "peak_rss_mib")
        settings = "; ".join(dict.fromkeys(best_setting(runs, runner, test) or "" for test in (PREFILL, DECODE)))
        rows.append(
            [runner, *prefill, *decode, f"{first:.2f}" if first else "", f"{peak:.0f}" if peak else "", settings]
        )
    return markdown(rows) + notes(row)


def cache_gain(runs: Runs) -> str:
    """The two caches took turns, so each round has a ratio of its own."""
    if "Decant" not in runs:
        return ""
    pairs = list(zip(runs["Decant" + Q8_0_CACHE][""], runs["Decant"][""], strict=True))
    prefill, decode = (spread([q8_0[test] / f16[test] for q8_0, f16 in pairs], 2) for test in (PREFILL, DECODE))
    return f"Decant's q8_0 cache has {prefill} times the prefill of its f16 one, and {decode} times the decode.\n"


def adapter_cost(name: str, plain: list[Figures], adapted: list[Figures]) -> str:
    """The two took turns, so each round has a ratio of its own."""
    rows = [[name, "tok/s without", "tok/s with", "with / without"]]
    for label, test in ("prefill", PREFILL), ("decode", DECODE):
        ratios = [after[test] / before[test] for before, after in zip(plain, adapted, strict=True)]
        rows.append([label, spread(values(plain, test)), spread(values(adapted, test)), spread(ratios, 2)])
    return markdown(rows)


def embeddings(name: str, row: dict[str, Any]) -> str:
    runs = row["runs"]
    rows = [[name, f"texts of {TEXT_LENGTH} tokens a second", "Decant / it", "best settings"]]
    for runner in filter(runs.get, runs):
        texts = [rate / TEXT_LENGTH for rate in best_rounds(runs, runner, PREFILL)]
        ours = ratio(median(runs, "Decant", PREFILL), median(runs, runner, PREFILL))
        rows.append([runner, spread(texts), ours, best_setting(runs, runner, PREFILL) or ""])
    return markdown(rows) + notes(row)


def images(name: str, runs: dict[str, list[Figures]]) -> str:
    rows = [[name, "s to its embeddings", "Decant / it", "s to the first token", "Decant / it"]]
    for runner, rounds in runs.items():
        rows.append([runner])
        for key in "encoded_s", "answered_s":
            seconds, ours = values(rounds, key), values(runs.get("Decant", []), key)
            rows[-1] += [spread(seconds, 3), ratio(statistics.median(ours or [0]), statistics.median(seconds))]
    return markdown(rows)


def step_costs(name: str, rounds: list[Figures]) -> str:
    rows = [[f"{name}, by their tokens", "ms", "/ a step of 1"]]
    for shape in rounds[0]:
        rows.append([shape, spread(values(rounds, shape)), spread([each[shape] / each["1"] for each in rounds], 2)])
    together = spread([8 * each["1"] / each["8 sequences"] for each in rounds], 2)
    return markdown(rows) + f"Eight sequences together make {together} times the tokens of one.\n"


def growth(points: list[Figures]) -> str:
    names = {"depth": "tokens before", "prefill_ms": "prefill, ms a token", "decode_ms": "decode, ms a token"}
    return markdown([[name, *(str(point[key]) for point in points)] for key, name in names.items()])
