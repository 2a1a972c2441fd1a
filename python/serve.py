"""What `decant serve` becomes. It is installed beside a copy of the package, and an old Python can get as far as to say
what it lacks.

Usage: serve.py HANDOVER_FD LIBRARY MODEL [DRAFT_MODEL]
"""

import importlib.util
import json
import signal
import sys

PACKAGES = ("fastapi", "uvicorn", "httptools", "llguidance", "prometheus_client", "numpy")
OLDEST_PYTHON = (3, 11)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until there are answers to wait for
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"decant: serve needs Python 3.11 or later, and {sys.executable} is older; set DECANT_PYTHON")
    missing = " ".join(name for name in PACKAGES if not importlib.util.find_spec(name))
    if missing:
        way_out = f"run `{sys.executable} -m pip install {missing}`, or set DECANT_PYTHON to a Python that has them"
        sys.exit(f"decant: serve needs packages that this Python lacks; {way_out}")
    with open(int(sys.argv[1]), "rb") as file:
        handover = json.load(file)

    from decant.server import command

    return command.main(handover, *sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
