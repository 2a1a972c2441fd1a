"""The releases of OpenVINO that Decant runs on, and the requirement that lets pip install those alone."""

from itertools import product
from pathlib import Path
from typing import Any

LIST = Path(__file__).parents[1] / "cmake/openvino_releases.txt"
RELEASES = [line for line in LIST.read_text().splitlines() if line[:1].isdigit()]


def requirement(releases: list[str]) -> str:
    """A requirement cannot say "or". So this is a range, without all that is or may yet be released inside it."""
    wanted = sorted(tuple(map(int, release.split("."))) for release in releases)
    first, last = wanted[0], wanted[-1]
    excluded = []
    for series in product(range(first[0], last[0] + 1), range(10)):
        others = [(*series, patch) for patch in range(10) if first < (*series, patch) < last]
        if any(release[:2] == series for release in wanted):
            excluded += [_spelled(other) for other in others if other not in wanted]
        elif others:
            excluded.append(_spelled(series) + ".*")
    return ",".join([f"openvino>={_spelled(first)}", f"<={_spelled(last)}", *(f"!={each}" for each in excluded)])


def _spelled(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


def dynamic_metadata(settings: Any, project: Any) -> dict[str, list[str]]:
    """What pip's build adds to pyproject.toml."""
    return {"dependencies": [requirement(RELEASES)]}
