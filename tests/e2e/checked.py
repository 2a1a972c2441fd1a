"""The build that `make checked` makes: the product with assertions, under ASan and UBSan. Leaks count too."""

import os
import subprocess
from pathlib import Path

from support import ROOT

BUILD = ROOT / "build/checked"
DECANT = BUILD / "bin/decant"
PLUGIN = BUILD / "lib/libggml-decant.so"
PROGRAMS = Path(__file__).parent / "programs"

SETTINGS = {
    "TBB_ENABLE_SANITIZERS": "1",  # or TBB loads a library that bypasses the sanitizer's malloc
    "ASAN_OPTIONS": "detect_stack_use_after_return=1:handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "LSAN_OPTIONS": f"suppressions='{PROGRAMS}/leaks.txt':print_suppressions=0",
}


def run(program, *args, may_leak=False):
    """Gives the bytes that the program prints. Any finding ends it with a failure."""
    environment = os.environ | SETTINGS
    environment.pop("LD_LIBRARY_PATH", None)  # which may lead to a release of OpenVINO that this build has no bridge to
    if may_leak:
        environment["LSAN_OPTIONS"] = "detect_leaks=0"
    done = subprocess.run([program, *map(str, args)], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def compile_program(name, folder, *flags):
    """Compiles programs/NAME.c into that folder, with the same checks and on this build's libdecant."""
    checks = "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    library = f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ldecant", "-lm"
    command = ["cc", "-D_GNU_SOURCE", *checks, PROGRAMS / f"{name}.c", "-o", folder / name, *library, *flags]
    subprocess.run(command, check=True)
    return folder / name
