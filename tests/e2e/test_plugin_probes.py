"""Which hosts the plug-in serves, and what it says in their log. tests/hosts has real releases in place of the mock."""

import subprocess
from pathlib import Path

import pytest
from support import PLUGIN

from tools import oracle

WAY_OUT = "needs ggml 0.10 or later as shared libraries, and works in llama.cpp b9222 and llama-cpp-python 0.3.23"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Gives the mock's exit status and the lines of its log."""
    program = tmp_path_factory.mktemp("mock") / "mock_ggml"
    flags = ["-D_GNU_SOURCE", f"-I{oracle.HEADERS}", f"-L{oracle.LIBRARIES}", f"-Wl,-rpath,{oracle.LIBRARIES}"]
    source = Path(__file__).with_name("mock_ggml.c")
    subprocess.run(["cc", source, *flags, "-rdynamic", "-lggml", "-lggml-base", "-ldl", "-o", program], check=True)

    def run(change):
        done = subprocess.run([program, PLUGIN, change], capture_output=True, text=True)
        return done.returncode, done.stderr.splitlines()

    return run


def test_a_tested_version_is_served_in_silence(load):
    assert load("nothing") == (0, [])


def test_an_untested_version_is_served_with_one_warning(load):
    status, (line,) = load("version")
    assert status == 0
    assert line.startswith("decant: ggml 7.0.0 is untested")


@pytest.mark.parametrize(
    "change",
    [
        "reordered registries",
        *(f"{how} devices" for how in ("shorter", "longer", "reordered", "described")),
        *(f"{how} backends" for how in ("shorter", "longer", "reordered")),
        "shifted tensors",
        "shifted graphs",
        "reordered graphs",
    ],
)
def test_another_layout_is_declined_whatever_its_version(load, change):
    status, (line,) = load(change)
    assert status == 1
    assert f"ggml 1.0.0 lays out its {change.split()[1]} in an unknown way" in line
    assert WAY_OUT in line


def test_a_ggml_that_lacks_a_function_is_declined(tmp_path):
    source = """
        #include <dlfcn.h>
        #include <stdarg.h>
        #include <stdio.h>
        void ggml_log_internal(int level, const char *format, ...) {
            va_list args;
            va_start(args, format);
            vprintf(format, args);
        }
        int main(int count, char **words) {
            void *(*init)(void) = dlsym(dlopen(words[1], RTLD_NOW), "ggml_backend_init");
            return init() != 0;
        }"""
    program = tmp_path / "host"
    subprocess.run(["cc", "-xc", "-", "-rdynamic", "-ldl", "-o", program], input=source, text=True, check=True)
    log = subprocess.check_output([program, PLUGIN], text=True)
    assert "this ggml lacks ggml_" in log
    assert WAY_OUT in log
