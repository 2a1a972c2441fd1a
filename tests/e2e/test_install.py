"""Decant as it is installed: by CMake, from a wheel, and from a git URL."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from mock_hub import MockHub
from serving import served, user
from support import ROOT, decant, search_paths

from tools import cache, smollm2
from tools.openvino_releases import RELEASES

CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(decant 0.1 REQUIRED)
add_executable(chat "{source}")
target_link_libraries(chat PRIVATE decant::decant)
"""
EXAMPLE = ROOT / "examples/chat.c"
QUESTION = "What is the capital of France?"
OLDEST = dict(re.findall(r'"(\w+)>=([\d.]+)', (ROOT / "pyproject.toml").read_text()))  # of each dependency
NO_TELEMETRY = {"CI": "true"}  # of OpenVINO's Python package
OF_EVERY_SYSTEM = {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def exported(library):
    return run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the install, to show that nothing holds its path."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libdecant.so")).parent


def test_the_exported_symbols_are_the_listed_ones(libraries):
    """A new function of the API needs a line in the list. None may leave it within a major version."""
    listed = (ROOT / "cmake/symbols.txt").read_text().split()
    assert sorted(exported(libraries / "libdecant.so")) == listed
    assert all(name.startswith("decant_") for name in listed)
    headers = "".join(header.read_text() for header in (ROOT / "include").iterdir())
    assert sorted(re.findall(r"(?m)^DECANT_API [^(]*?(\w+)\(", headers)) == listed


def test_every_test_file_belongs_to_a_part():
    listed = " ".join(re.findall(r"(?m)^tests\.\w+ := (.*)", (ROOT / "Makefile").read_text())).split()
    files = [*ROOT.glob("tests/e2e/test_*.py"), *ROOT.glob("tests/unit/test_*.c")]
    assert {file.stem.removeprefix("test_") for file in files} <= set(listed)


def test_the_library_is_versioned(libraries):
    assert "[libdecant.so.0]" in run("readelf", "--dynamic", libraries / "libdecant.so")
    assert (libraries / "libdecant.so").resolve().name == "libdecant.so." + decant("--version").stdout.split()[1]


def test_the_installed_command_uses_only_what_was_installed(prefix, libraries, talker):
    assert run(prefix / "bin/decant", "run", talker, "-p", "a", "-n", 4, env={})
    for file in prefix / "bin/decant", *libraries.glob("*.so"):
        assert str(ROOT / "build") not in run("readelf", "--dynamic", file)
        assert all(re.match(r"/|\$ORIGIN", entry) for entry in search_paths(file))
    assert (libraries / "libggml-decant.so").exists()
    assert (prefix / "share/decant/hub.py").exists()


def check_serving(command, folder, environment):
    properties = {"capital": {"enum": ["Rome", "Paris", "Bern"]}}
    schema = {"type": "object", "properties": properties, "required": ["capital"], "additionalProperties": False}
    with served(smollm2.model("Q8_0"), command=command, cwd=folder, env=environment) as server:
        reply = server.client().chat.completions.create(
            model="any",
            messages=user(QUESTION),
            response_format={"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
            temperature=0,
        )
        assert str(ROOT / "build") not in Path(f"/proc/{server.process.pid}/maps").read_text()
    assert json.loads(reply.choices[0].message.content) == {"capital": "Paris"}


def test_the_installed_command_serves(prefix, tmp_path):
    assert not (prefix / "share/decant/decant").is_symlink()  # as it is in the build tree
    check_serving(prefix / "bin/decant", tmp_path, {"DECANT_PYTHON": sys.executable})


def test_it_names_the_packages_that_python_lacks(prefix, talker, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    command = [prefix / "bin/decant", "serve", talker]
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": tmp_path / "bin"})
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    python, packages = re.search(r"`(\S+) -m pip install (.*)`", line).groups()
    assert Path(python).parent == tmp_path / "bin"
    assert set(packages.split()) == {"fastapi", "uvicorn", "httptools", "llguidance", "prometheus_client", "numpy"}


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++"]], ids=["C", "C++"])
def test_each_header_stands_alone(prefix, compiler):
    run(*compiler, "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *(prefix / "include").glob("*.h"))


def test_an_example_builds_with_cmake(tmp_path, prefix):
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER.format(source=EXAMPLE))
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert "Paris" in run(tmp_path / "build/chat", smollm2.model("Q8_0"), env={})


def test_an_example_builds_with_pkg_config(tmp_path, libraries, talker):
    environment = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    run(
        "cc",
        EXAMPLE,
        *shlex.split(run("pkg-config", "--cflags", "--libs", "decant", env=environment)),
        "-o",
        tmp_path / "chat",
    )
    assert run(tmp_path / "chat", talker, env={"LD_LIBRARY_PATH": libraries}).strip()


def commands():
    return re.findall(r"(?m)^  decant (\w+)", decant("--help").stdout)


def test_the_man_page_has_every_flag_of_every_command(prefix):
    page = (prefix / "share/man/man1/decant.1").read_text().replace("\\-", "-")
    sections = {part.split()[0]: part for part in page.split(".SS decant ")[1:]}
    assert list(sections) == commands()
    for command, section in sections.items():
        flags = re.findall(r"(?m)^  ....(--[\w-]+)", decant(command, "--help").stdout)
        assert re.findall(r"(?m)^\.B (?:-\w, )?(--[\w-]+)", section) == flags


def test_completion(prefix):
    def complete(line):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _decant; echo "${COMPREPLY[@]}"'
        file = prefix / "share/bash-completion/completions/decant"
        return run("bash", "-c", script, file, prefix / "bin/decant", *line.split(" ")).split()

    assert complete("") == [*commands(), "--help", "--version"]
    assert complete("convert m.gguf --for") == ["--form", "--force"]
    assert complete("convert m.gguf --form state") == ["stateless", "stateful"]
    assert complete("logits m.gguf --cpu ") == decant("list", "cpus").stdout.split()
    assert complete("run -h") == ["-hf", "-hff", "-hft"]
    assert complete("list arch") == ["architectures"]
    assert complete("convert ") == complete("convert m.gguf --force ") == []  # so the shell offers files


SESSION = f"""
import sys, decant, openvino
with decant.Chat(sys.argv[1]) as chat:
    print(*chat.stream([{{"role": "user", "content": "{QUESTION}"}}], temperature=0, max_tokens=32), sep="")
decant.convert(sys.argv[1], "from-python")
assert isinstance(decant.read_model(sys.argv[1]), openvino.Model)
assert decant.extension_path().exists() and decant.plugin_path().exists()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run("make", "-C", ROOT, "wheel", f"WHEEL_DIR={folder}", f"VENV={folder}/venv")
    (file,) = folder.glob("*.whl")
    return file


def pip_install(folder, *packages):
    """Into a virtual environment there, which is made if need be. Gives the folder of its programs."""
    if not (folder / "venv").exists():
        run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--no-compile", *packages)
    return folder / "venv/bin"


def check_chatting_and_converting(folder, programs):
    folder.mkdir()
    with MockHub(folder / "hf") as hub:
        hub.repositories["me/smol"] = {"smol-Q8_0.gguf": smollm2.model("Q8_0").read_bytes()}
        variables = {name: value for name, value in hub.environment.items() if "HF_" in name}
        clean = {"cwd": folder, "env": variables | NO_TELEMETRY}
        assert "Paris" in run(programs / "decant", "chat", "hf:me/smol", "--temp", 0, input=QUESTION + "\n", **clean)
        run(programs / "decant", "convert", "hf:me/smol", "-o", "from-command", **clean)
        assert "Paris" in run(programs / "python", "-c", SESSION, "hf:me/smol", **clean)
    assert (folder / "from-command/openvino_model.xml").exists()
    run("diff", "-r", folder / "from-command", folder / "from-python")


@pytest.mark.slow
def test_an_install_from_git_chats_converts_and_serves(tmp_path):
    """The last commit, where the wheel has the files as they are."""
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    programs = pip_install(tmp_path, f"git+{ROOT.as_uri()}@{commit}")
    check_chatting_and_converting(tmp_path / "work", programs)
    check_serving(programs / "decant", tmp_path / "work", {})


@pytest.mark.slow
def test_one_wheel_runs_on_each_release_and_names_any_other(tmp_path, wheel, talker):
    for release in RELEASES:
        check_chatting_and_converting(tmp_path / release, pip_install(tmp_path, wheel, f"openvino=={release}"))

    programs = pip_install(tmp_path, "openvino==2026.5.0")
    chat = "import sys, decant; decant.Chat(sys.argv[1])"
    for command in [programs / "decant", "run", "-p", "a"], [programs / "python", "-c", chat]:
        done = subprocess.run([*command, talker], capture_output=True, text=True, env=NO_TELEMETRY)
        assert done.returncode == 1
        assert all(release in done.stderr for release in [*RELEASES, "2026.5.0"])


@pytest.mark.slow
def test_the_command_finds_an_openvino_that_is_not_beside_it(tmp_path, wheel, talker):
    programs = pip_install(tmp_path, "--no-deps", wheel)
    elsewhere = {"PYTHONPATH": cache.folder() / f"openvino-{RELEASES[0]}"}
    assert run(programs / "decant", "run", talker, "-p", "a", "-n", 4, env=elsewhere)


@pytest.mark.slow
def test_the_wheel_holds_what_it_needs_with_the_licences(tmp_path, wheel):
    assert "manylinux" in wheel.name
    pip_install(tmp_path, wheel)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert (site / "decant/py.typed").exists()
    for file in site / "decant/bin/decant", *site.glob("decant/lib/*.so*"):
        assert all(entry.startswith("$ORIGIN") for entry in search_paths(file))
        found = re.findall(r"(\S+) => (/\S+)", run("ldd", file))
        assert {name.split(".")[0] for name, path in found if str(tmp_path) not in path} <= OF_EVERY_SYSTEM
    licences = list(site.glob("decant_openvino-*.dist-info/licenses/lib*.txt"))
    assert len(licences) == len(list(site.glob("decant_openvino.libs/*"))) >= 4


@pytest.mark.slow
def test_the_wheel_installs_beside_optimum_intel(tmp_path, wheel):
    """With no PyTorch to download: what optimum-intel itself asks of the packages that Decant needs too."""
    programs = pip_install(tmp_path, "--no-deps", "optimum-intel==2.4.0")
    script = "import importlib.metadata; print(*importlib.metadata.requires('optimum-intel'), sep='\\n')"
    shared = re.findall(r"(?m)^(?:openvino|huggingface|transformers)[^;\n]*$", run(programs / "python", "-c", script))
    assert len(shared) == 4
    run(programs / "pip", "install", "--dry-run", wheel, *shared)


@pytest.mark.slow
@pytest.mark.parametrize("version", [OLDEST["huggingface_hub"], "1.33.0"])
def test_downloads_work_with_an_older_client(tmp_path, version):
    """The oldest that the package admits, and the one that optimum-intel gets."""
    run(sys.executable, "-m", "pip", "install", "--target", tmp_path / "client", f"huggingface_hub=={version}")
    plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin"}  # not the newer client's own
    tests = ROOT / "tests/e2e/test_download.py", "-m", "", "--basetemp", tmp_path / "run", "-p", "no:cacheprovider"
    run(sys.executable, "-m", "pytest", *tests, env=os.environ | plugins | {"PYTHONPATH": str(tmp_path / "client")})


@pytest.mark.slow
def test_the_server_works_with_the_oldest_packages(tmp_path):
    """That the package admits. Only the server has them; the tests keep their own."""
    pins = [f"{name}=={version}" for name, version in OLDEST.items() if name != "huggingface_hub"]
    python = pip_install(tmp_path, "numpy", *pins) / "python"
    files = ROOT / "tests/e2e/test_openai.py", ROOT / "tests/e2e/test_serving.py"
    tests = *files, "--basetemp", tmp_path / "run", "-p", "no:cacheprovider"
    run(sys.executable, "-m", "pytest", *tests, env=os.environ | {"DECANT_TEST_PYTHON": str(python)})
