"""The Python package of this checkout's build, without installing it."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def lay_out(site: Path) -> Path:
    """Links its parts together in that folder, as pip lays them out. Gives the folder, to put on Python's path."""
    (site / "decant").mkdir(parents=True)
    for part in (
        *(ROOT / "python/decant").glob("*.py"),
        ROOT / "python/decant/server",
        ROOT / "build/bin",
        ROOT / "build/lib",
    ):
        (site / "decant" / part.name).symlink_to(part)
    return site
