"""`python -m tools.manylinux FOLDER` builds a wheel there that holds the system's libraries which it needs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FROM_OPENVINO = ["--exclude", "libopenvino.so.*", "--exclude", "libtbb.so.*"]


def run(module: str, *arguments: str | Path) -> None:
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # for patchelf
    subprocess.run([sys.executable, "-m", module, *arguments], check=True, env=os.environ | {"PATH": path})


def add_licences(tree: Path) -> None:
    """auditwheel lists the system packages that it took from, but leaves their licences behind."""
    (info,) = tree.glob("*.dist-info")
    _, *packages = json.loads((info / "sboms/auditwheel.cdx.json").read_text())["components"]
    if len(packages) != len(list(tree.glob("*.libs/*"))):
        sys.exit("A bundled library belongs to no system package, so its licence is unknown.")
    for name in (package["name"] for package in packages):
        files = [*Path("/usr/share/doc", name).glob("copyright"), *Path("/usr/share/licenses", name).glob("*")]
        if not files:
            sys.exit(f"The system package {name} has no licence in /usr/share/doc or /usr/share/licenses.")
        (info / "licenses" / name).mkdir(exist_ok=True)
        for file in files:
            shutil.copy(file, info / "licenses" / name)


def main() -> None:
    destination = Path(sys.argv[1])
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        plain, repaired, unpacked = (Path(work, step) for step in ("plain", "repaired", "unpacked"))
        run("pip", "wheel", "--no-deps", "--wheel-dir", plain, ROOT)
        run("auditwheel", "repair", *FROM_OPENVINO, "--wheel-dir", repaired, *plain.iterdir())
        run("wheel", "unpack", "--dest", unpacked, *repaired.iterdir())
        (tree,) = unpacked.iterdir()
        add_licences(tree)
        run("wheel", "pack", "--dest-dir", destination, tree)


if __name__ == "__main__":
    main()
