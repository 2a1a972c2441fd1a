"""`python -m tools.manylinux FOLDER` builds a wheel there that holds the system's libraries which it needs."""

import os
import re
import shlex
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


def licence_of(library: str) -> Path:
    """Where Debian keeps it. On another system there is no such file."""
    owner = subprocess.getoutput(shlex.join(["dpkg-query", "--search", f"*/{library}"])).split(":")[0]
    return Path("/usr/share/doc", owner, "copyright")


def add_licences(tree: Path) -> None:
    """auditwheel leaves them behind."""
    (folder,) = tree.glob("*.dist-info/licenses")
    for file in tree.glob("*.libs/*"):
        library = re.sub(r"-[0-9a-f]{8}\.so", ".so", file.name)  # its name before auditwheel
        licence = licence_of(library)
        if licence.exists():
            shutil.copy(licence, folder / f"{library}.txt")
        else:
            print(f"Found no licence for {library}. Add it before you pass this wheel on.", file=sys.stderr)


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
