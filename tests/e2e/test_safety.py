"""What a user trusts Decant with: their folders, their terminal, and a process that runs for long."""

import ctypes
import itertools
import json
import os
import shutil
import signal
import subprocess
import unicodedata

import jinja2
import numpy as np
import openvino as ov
import pytest
from library import render
from support import DECANT, ROOT, contents, decant, write_tiny

from tools import fuzz_seeds

PROGRAMS = ROOT / "tests/e2e/programs"
MARK = "openvino_model.xml"

# ---- A convert that goes wrong ----


def visible(files):
    return {name: data for name, data in files.items() if not name.startswith(".")}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", PROGRAMS / "faults.c", "-o", library], check=True)
    return library


@pytest.fixture
def old_export(tmp_path, talker):
    decant("convert", talker, "-o", tmp_path / "old", "--exact")
    (tmp_path / "old/notes.txt").write_text("mine")
    return tmp_path / "old"


@pytest.mark.parametrize("replaces", [False, True], ids=["new folder", "over an export"])
@pytest.mark.parametrize("fault", ["full", "kill"])
def test_a_fault_at_any_step_loses_nothing(tmp_path, talker, faults, old_export, fault, replaces):
    home = tmp_path / "home"
    command = [DECANT, "convert", talker, "-o", home / "out", "--force", "--weights", "packed"]

    def convert(step):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(old_export, home / "out") if replaces else home.mkdir()
        environment = {"LD_PRELOAD": faults, "FAULT": fault, "FAULT_AT": str(step)}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert convert(10**9).returncode == 0
    old, new = contents(old_export) if replaces else {}, contents(home / "out")
    assert old.get(MARK) != new[MARK]
    for step in itertools.count(1):
        done, left = convert(step), contents(home / "out")
        if done.returncode == 0:
            break
        if fault == "full":
            assert done.returncode == 1
            assert "No space left on device" in done.stderr
            assert left == old
            assert os.listdir(home) == ["out"] * replaces
        else:
            assert done.returncode == -signal.SIGKILL
            assert MARK not in left or visible(left) in (old, new)
            assert set(old.values()) <= set(left.values())  # if only in the hidden folder that the new files came from
    assert left == new
    assert step > 10


def without_roots_privilege():
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


@pytest.mark.parametrize("target", [".", "new"])
def test_a_read_only_folder_stays_as_it_was(talker, old_export, target):
    before = contents(old_export)
    old_export.chmod(0o555)
    if subprocess.run(["mkdir", old_export / "probe"], preexec_fn=without_roots_privilege).returncode == 0:
        pytest.skip("this user can write to a read-only folder")
    done = decant("convert", talker, "-o", old_export / target, "--force", status=1, preexec_fn=without_roots_privilege)
    assert "Permission denied" in done.stderr
    assert contents(old_export) == before


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_ends_a_convert_with_nothing_lost(talker, old_export, closed_pipe):
    before = contents(old_export)
    command = [DECANT, "convert", talker, "-o", old_export, "--force", "--dump-after", "all"]
    assert subprocess.run(command, stderr=closed_pipe).returncode == -signal.SIGPIPE
    assert contents(old_export) == before


@pytest.mark.parametrize("command", [["inspect"], ["run", "--raw", "-p", "a"]], ids=lambda words: words[0])
def test_a_closed_pipe_ends_a_command_quietly(talker, closed_pipe, command):
    done = subprocess.run([DECANT, command[0], talker, *command[1:]], stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_messages_for_a_closed_stream_stay_out_of_the_output(tmp_path, talker):
    flags = ["logits", talker, "--ids", "1", "--dump-after", "all", "-o"]
    decant(*flags, tmp_path / "open")
    subprocess.run([DECANT, *flags, tmp_path / "closed"], preexec_fn=lambda: os.closerange(0, 3), check=True)
    assert (tmp_path / "closed").read_bytes() == (tmp_path / "open").read_bytes()


# ---- Text from a file ----

HOSTILE = "\"q\" 'r' <a b='c'> &amp; ]]> \\n %s%n é🙂 \t\r\n \x01\x1b[2J\x1b]0;x\x07 \x7f \x9b2J"


def steers_a_terminal(output):
    """Bytes that are not UTF-8 count too, as 0x9b alone starts a sequence in some terminals."""
    return any(unicodedata.category(c) in ("Cc", "Cs") for c in output.decode(errors="surrogateescape") if c != "\n")


def test_inspect_keeps_text_intact_and_harmless(tmp_path):
    keys = {"general.name": HOSTILE + "\0end", "tokenizer.chat_template": HOSTILE, HOSTILE: [HOSTILE]}
    model = write_tiny(tmp_path / "model.gguf", keys, {HOSTILE[-40:]: np.zeros(1, np.float32)})
    as_json, as_text = (subprocess.check_output([DECANT, "inspect", model, *flags]) for flags in (["--json"], []))
    found = json.loads(as_json)
    assert found["metadata"]["general.name"] == HOSTILE + "\0end"
    assert found["metadata"]["tokenizer.chat_template"] == HOSTILE
    assert found["metadata"][HOSTILE]["first"] == [HOSTILE]
    assert found["tensors"][-1]["name"] == HOSTILE[-40:]
    assert not steers_a_terminal(as_json)
    assert not steers_a_terminal(as_text)


@pytest.mark.parametrize("command", [["inspect"], ["convert", "-o", "out"]], ids=lambda words: words[0])
def test_a_refusal_that_quotes_the_file_is_harmless(tmp_path, command):
    model = write_tiny(tmp_path / "model.gguf", {"general.architecture": "raw @@" + HOSTILE})
    model.write_bytes(model.read_bytes().replace(b"raw @@", b"raw \x9b\xff"))
    done = subprocess.run([DECANT, command[0], model, *command[1:]], capture_output=True, cwd=tmp_path)
    assert b'architecture \'raw ??"q"' in done.stdout + done.stderr
    assert not steers_a_terminal(done.stdout + done.stderr)


def test_an_export_keeps_text_intact(tmp_path):
    source = "{{ '' }}" + HOSTILE
    keys = fuzz_seeds.vocabulary("llama", 203) | {"general.name": HOSTILE, "tokenizer.chat_template": source}
    keys["tokenizer.ggml.tokens"][2] = HOSTILE
    decant("convert", write_tiny(tmp_path / "model.gguf", keys), "-o", tmp_path / "out")
    documents = {path.name: json.loads(path.read_bytes()) for path in (tmp_path / "out").glob("*.json")}
    template = (tmp_path / "out/chat_template.jinja").read_bytes().decode()
    assert documents["tokenizer_config.json"]["chat_template"] == template
    assert jinja2.Template(template).render() == keys["tokenizer.ggml.tokens"][1] + render(source, {})
    assert documents["tokenizer_config.json"]["eos_token"] == HOSTILE
    assert documents["config.json"]["_name_or_path"] == HOSTILE
    noted = json.loads(ov.Core().read_model(tmp_path / "out" / MARK).get_rt_info("decant_tokenizer").astype(str))
    assert (noted["tokenizer.chat_template"], noted["tokenizer.ggml.tokens"][2]) == (source, HOSTILE)


# ---- A long-lived process ----


@pytest.fixture(scope="module")
def stress(tmp_path_factory, talker):
    program, libraries = tmp_path_factory.mktemp("stress") / "stress", ROOT / "build/lib"
    flags = [
        "-fsanitize=leak",
        "-rdynamic",
        f"-I{ROOT}/include",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}",
        "-ldecant",
    ]
    subprocess.run(["cc", "-D_GNU_SOURCE", PROGRAMS / "stress.c", *flags, "-o", program], check=True)

    def run(kind, count):
        environment = {"TBB_ENABLE_SANITIZERS": "1"}  # or TBB loads a library that bypasses the sanitizer's malloc
        done = subprocess.run([program, kind, talker, str(count)], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.mark.parametrize("rounds", [8, pytest.param(100, marks=pytest.mark.slow)])
def test_two_contexts_on_two_threads_answer_as_they_do_alone(stress, rounds):
    (result,) = stress("threads", rounds)
    assert min(result["tokens"]) > 1
    assert not result["alike"]
    assert result["differences"] == 0


@pytest.mark.parametrize("cycles", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_cycles_leak_nothing(stress, cycles):
    """LeakSanitizer sees to lost memory. The rest is what a process can pile up and still reach."""
    held = stress("cycles", cycles)
    early, late = held[cycles // 4 : cycles // 2], held[-cycles // 4 :]
    growth = {name: min(each[name] for each in late) - max(each[name] for each in early) for name in held[0]}
    print(held[cycles // 4], held[-1], growth)
    assert not any(each["models"] for each in held)
    assert max(growth["files"], growth["threads"]) <= 0
    assert growth["mappings"] < 8
    assert growth["heap"] < 4096
