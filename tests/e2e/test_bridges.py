"""Each release of OpenVINO gets its own bridge, and any other a message, whichever way Decant is reached."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache

import openvino as ov
import pytest
from packaging.requirements import Requirement
from support import EXTENSION, ROOT, decant

from tools import cache as download_cache
from tools.openvino_releases import RELEASES, requirement

FOREIGN = "2026.2.1"
OURS = ov.get_version().split("-")[0]
F32 = "{'INFERENCE_PRECISION_HINT': 'f32'}"

# Each runs a model in a fresh Python, with the names that `attempt` sets.
WAYS = {
    "Chat": "list(decant.Chat(model).stream([{'role': 'user', 'content': 'a'}], max_tokens=2))",
    "Chat after an import": "import openvino; decant.Chat(model)",
    "read_model": f"import openvino; openvino.compile_model(decant.read_model(model, weights='packed'), 'CPU', {F32})",
    "add_extension": f"""import openvino
core = openvino.Core()
core.add_extension(extension)
core.compile_model(packed + '/openvino_model.xml', 'CPU', {F32})""",
    "frontend": """from openvino.frontend import FrontEndManager
manager = FrontEndManager()
manager.register_front_end('decant', extension)
frontend = manager.load_by_framework('decant')
frontend.convert(frontend.load(model))""",
    "C API": """import ctypes, openvino
library, error = ctypes.CDLL(extension.replace('_openvino', '')), decant._native.Error()
library.decant_model_open.restype = ctypes.c_void_p
opened = ctypes.c_void_p(library.decant_model_open(model.encode(), None))
library.decant_context_create(opened, None, ctypes.byref(error))
if error.status:
    raise RuntimeError(error.message.decode())""",
}
ATTEMPT = """
import sys, decant
steps, (model, packed, extension) = sys.argv[4:], sys.argv[1:4]
for step in steps:
    try:
        exec(step)
        print("ran")
    except RuntimeError as error:
        print(type(error).__name__, *str(error).split())
print(open("/proc/self/maps").read().replace("\\n", " "))
"""


@cache
def package(release):
    folder = download_cache.folder() / f"openvino-{release}"
    subprocess.run([ROOT / "tools/install.sh", "openvino", folder], check=True)
    return folder


def environment(release, **more):
    """Of a Python whose `openvino` is that release."""
    others = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return others | {"PYTHONPATH": str(package(release)), "CI": "true"} | more


def bridges_in(text):
    return set(re.findall(r"libdecant_bridge_([\d.]+)\.so", text))


def names_both(message):
    return RELEASES[0] in message and f"OpenVINO {FOREIGN}" in message


@pytest.fixture(scope="module")
def packed(tmp_path_factory, talker):
    folder = tmp_path_factory.mktemp("packed")
    decant("convert", talker, "-o", folder, "--weights", "packed")
    return folder


@pytest.fixture
def attempt(site, talker, packed):
    """Gives what came of each step in one process, and the bridges that it had loaded by its end."""

    def run(release, *steps):
        command = [sys.executable, "-c", ATTEMPT, talker, packed, EXTENSION, *steps]
        done = subprocess.run(command, capture_output=True, text=True, cwd=site, env=environment(release))
        assert done.returncode == 0, done.stderr
        *outcomes, memory = done.stdout.splitlines()
        return outcomes, bridges_in(memory)

    return run


def test_another_release_gets_a_message_in_every_way(attempt):
    outcomes, bridges = attempt(FOREIGN, *WAYS.values())
    for way, outcome in zip(WAYS, outcomes, strict=True):
        assert names_both(outcome), way
        assert outcome.startswith("DecantError") == way.startswith(("Chat", "read_model")), way
    assert not bridges


def test_the_command_names_the_only_release_that_it_finds(tmp_path, talker):
    """As after pip has replaced the package beside Decant."""
    shutil.copytree(ROOT / "build/lib", tmp_path / "lib", symlinks=True)
    shutil.copytree(ROOT / "build/bin", tmp_path / "bin", ignore=lambda folder, names: set(names) - {"decant"})
    entry = tmp_path / "lib" / EXTENSION.name
    entry.write_bytes(entry.read_bytes().replace(b"/openvino/libs", b"/openvino/gone"))
    libraries = {"LD_LIBRARY_PATH": package(FOREIGN) / "openvino/libs"}
    command = ["run", talker, "-p", "a", "-n", "1"]
    done = subprocess.run([tmp_path / "bin/decant", *command], capture_output=True, text=True, env=libraries)
    assert done.returncode == 1
    assert names_both(done.stderr)
    decant(*command, env=libraries)  # one that has a bridge goes first


PLUGIN_RUN = """
import sys, openvino, live
with live.plugin(fallback=1) as stats, live.oracle.log() as lines:
    live.run(lambda g: g.neg(g.x(4)), live.DEVICE)
print(stats["nodes_openvino"], stats["nodes_fallback"])
print(*lines, file=sys.stderr)
"""


def run_plugin(release):
    paths = f"{package(release)}:{ROOT}:{ROOT}/tests/e2e"
    command = [sys.executable, "-c", PLUGIN_RUN]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment(release, PYTHONPATH=paths)
    )


def test_the_plugin_names_both_releases_and_leaves_the_work_to_llama_cpp():
    done = run_plugin(FOREIGN)
    assert names_both(done.stderr)
    assert done.stdout.split() == ["0", "1"]


def test_a_bridge_serves_only_its_own_release_in_a_process_with_two(attempt):
    """The C API has loaded the installed release by the time that Python imports another."""
    first = WAYS["C API"].replace(", openvino", "")
    outcomes, bridges = attempt(FOREIGN, first, WAYS["add_extension"], WAYS["frontend"], first)
    assert outcomes[0] == outcomes[3] == "ran"
    assert names_both(outcomes[1])
    assert names_both(outcomes[2])
    assert bridges == {RELEASES[0]}


def test_a_release_among_the_global_symbols_is_not_mixed_with_ours(attempt):
    (library,) = package(FOREIGN).glob("openvino/libs/libopenvino.so.*")
    load = f"import ctypes, openvino; ctypes.CDLL('{library}', ctypes.RTLD_GLOBAL)"
    (_, outcome), bridges = attempt(RELEASES[0], load, WAYS["Chat"])
    assert names_both(outcome)
    assert not bridges


def test_chat_loads_the_openvino_that_python_would_import(attempt):
    check = """import openvino
assert len({line.split()[-1] for line in open('/proc/self/maps') if '/libopenvino.so' in line}) == 1"""
    assert attempt(OURS, WAYS["Chat"], check) == (["ran", "ran"], {OURS})


def test_a_link_to_the_extension_finds_the_bridge(tmp_path):
    (tmp_path / "link.so").symlink_to(EXTENSION)
    script = "import openvino; openvino.Core().add_extension('./link.so')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_command_is_tested_on_the_same_release_as_python(talker):
    assert bridges_in(decant("run", talker, "-p", "a", "-n", 1, env=os.environ | {"LD_DEBUG": "files"}).stderr) == {
        OURS
    }


@pytest.mark.parametrize(
    "releases", [RELEASES, ["2026.4.1"], ["2026.4.1", "2026.5.1", "2026.5.3", "2027.1.0"]], ids=str
)
def test_the_requirement_admits_the_releases_and_no_other(releases):
    everything = [f"{year}.{minor}.{patch}" for year in range(2025, 2029) for minor in range(10) for patch in range(10)]
    assert list(Requirement(requirement(releases)).specifier.filter(everything)) == releases


@pytest.mark.slow
def test_cmake_refuses_another_release(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-DOpenVINO_DIR={package(FOREIGN)}/openvino/cmake"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert names_both(" ".join(done.stderr.split()))


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_each_release_gets_its_own_bridge_in_every_way(attempt, release):
    for way, step in WAYS.items():
        assert attempt(release, step) == (["ran"], {release}), way
    assert run_plugin(release).stdout.split() == ["1", "0"]


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES[1:])
def test_two_releases_run_side_by_side(attempt, release):
    first = WAYS["C API"].replace(", openvino", "")
    outcomes, bridges = attempt(release, first, *WAYS.values())
    assert set(outcomes) == {"ran"}
    assert bridges == {RELEASES[0], release}


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES[1:])
def test_the_suite_passes_on_another_release(tmp_path, release):
    paths = {
        "PYTHONPATH": f"{package(release)}:{ROOT}/tests/e2e",
        "LD_LIBRARY_PATH": f"{package(release)}/openvino/libs",
    }
    command = [sys.executable, "-m", "pytest", "-p", "without_genai", "-p", "no:cacheprovider", "--basetemp", tmp_path]
    subprocess.run(command, cwd=ROOT, env=environment(release, **paths), check=True)


@pytest.mark.slow
def test_genai_of_another_release_gets_the_message(tmp_path, attempt):
    packages = [f"openvino{part}=={FOREIGN}.*" for part in ("", "-tokenizers", "-genai")]
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, *packages], check=True)
    step = f"""sys.path.insert(0, '{tmp_path}')
import openvino_genai
openvino_genai.LLMPipeline(packed, 'CPU', extensions=[extension])"""
    (outcome,), bridges = attempt(FOREIGN, step)
    assert names_both(outcome)
    assert not bridges
