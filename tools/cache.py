"""Files that take long to make, kept in the user's cache folder."""

import fcntl
import os
import sys
from collections.abc import Callable
from pathlib import Path

# In each model's file name. Give it any other 8 characters when a script makes other bytes under an old name.
REVISION = "6989120b"


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("DECANT_CACHE") or Path(home) / "decant")


def cached_model(name: str, make: Callable[[Path], None]) -> Path:
    """The model of that name, made first if it is absent or of another revision."""
    path = folder() / "models" / f"{name}-{REVISION}.gguf"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with (path.parent / f"{name}.lock").open("w") as lock:  # tests run side by side
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return path
        print(f"Making {path}", file=sys.stderr)
        for stale in path.parent.glob(f"{name}-{'?' * 8}.gguf"):
            stale.unlink()
        partial = path.with_suffix(f".{os.getpid()}.partial")
        try:
            make(partial)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
    return path
