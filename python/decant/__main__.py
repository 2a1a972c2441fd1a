"""The `decant` command of a pip install: this process becomes the real one."""

import os
import signal
import sys

from decant._native import HOME


def main() -> None:
    os.environ.setdefault("DECANT_PYTHON", sys.executable)
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    os.execv(HOME / "bin/decant", ["decant", *sys.argv[1:]])


if __name__ == "__main__":
    main()
