"""The `decant` command of a pip install: this process becomes the real one."""

import os
import signal
import sys

from decant._native import HOME, openvino_libraries


def main() -> None:
    os.environ.setdefault("DECANT_PYTHON", sys.executable)
    for library in openvino_libraries():  # which need not be in the same site-packages as Decant
        folders = os.environ.get("LD_LIBRARY_PATH"), str(library.parent)
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execv(HOME / "bin/decant", ["decant", *sys.argv[1:]])


if __name__ == "__main__":
    main()
