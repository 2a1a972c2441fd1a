"""`python -m tools.tidy` runs clang-tidy on every C and C++ file, but not again on what it has passed before."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import cache

ROOT = Path(__file__).parents[1]
PASSED = cache.folder() / "tidy"
BUILDS = "build", "build/checked", "build/fuzz"

# For the files that no build has: those of another processor, and those that use llama.cpp's headers.
PLAIN = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-Iinclude",
    "-Isrc",
    "-Icli",
    "-isystem",
    sysconfig.get_path("purelib") + "/include",
]
ARM = ["--target=aarch64-linux-gnu", "-march=armv8.2-a+dotprod", "-isystem", "/usr/aarch64-linux-gnu/include"]


def known_flags() -> dict[Path, list[str]]:
    """Each file's flags, from the first build that has it."""
    flags: dict[Path, list[str]] = {}
    for database in (ROOT / build / "compile_commands.json" for build in BUILDS):
        for entry in json.loads(database.read_text()) if database.exists() else []:
            words = shlex.split(entry["command"])
            flags.setdefault(Path(entry["file"]), words[1 : words.index("-o")])
    return flags


def fingerprint(path: Path, flags: list[str]) -> str:
    """Of the file with all that it includes, its flags and the checks."""
    text = subprocess.run(["clang-14", "-w", "-E", "-P", "-C", "-dD", *flags, path], capture_output=True, check=False)
    parts = text.stdout, path.read_bytes(), str(flags).encode(), (ROOT / ".clang-tidy").read_bytes()
    return hashlib.sha256(b"".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def passes(path: Path, flags: list[str]) -> bool:
    stamp = PASSED / fingerprint(path, flags)
    if not stamp.exists():
        if subprocess.run(
            ["clang-tidy-14", "--quiet", path, "--", "-fno-caret-diagnostics", *flags], check=False
        ).returncode:
            return False
        stamp.touch()
    return True


def main() -> None:
    os.chdir(ROOT)
    PASSED.mkdir(parents=True, exist_ok=True)
    listing = ["git", "ls-files", "-co", "--exclude-standard", *(sys.argv[1:] or ["*.cpp", "*.c"])]
    paths, known = [ROOT / name for name in subprocess.check_output(listing, text=True).splitlines()], known_flags()
    flags = [known.get(path) or PLAIN + (ARM if path.stem.endswith("_neon") else []) for path in paths]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(not all(list(pool.map(passes, paths, flags))))


if __name__ == "__main__":
    main()
