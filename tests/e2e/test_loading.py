"""Living in another's process: search paths, a change of folder, a fork, and Ctrl-C."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import live
import pytest
from support import BLOCKY, DECANT, ROOT, search_paths

from tools import llama_file


def python(script, *args, **options):
    """What it prints. A hang is a failure, and takes any child with it."""
    command = [sys.executable, "-c", script, *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options) as process:
        try:
            output = process.communicate(timeout=60)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == 0
    return output.splitlines()


def test_the_build_tree_never_searches_the_current_folder(tmp_path, tiny):
    files = [DECANT, *(ROOT / "build/lib").glob("*.so")]
    assert len(files) >= 5
    for file in files:
        assert all(re.match(r"/|\$ORIGIN", entry) for entry in search_paths(file)), file
    for name in "libc.so.6", "libm.so.6", "libstdc++.so.6":
        (tmp_path / name).write_text("not a library")
    subprocess.run([DECANT, "logits", tiny, "--ids", "1", "-o", "logits"], cwd=tmp_path, check=True)


def test_the_bridge_is_found_after_a_change_of_folder(tiny):
    script = """if True:
        import ctypes, os, sys
        library, error = ctypes.CDLL("build/lib/libdecant.so"), ctypes.create_string_buffer(1024)
        library.decant_model_open.restype = ctypes.c_void_p
        os.chdir("/")
        model = ctypes.c_void_p(library.decant_model_open(sys.argv[1].encode(), error))
        library.decant_context_create(model, None, error)
        print(error.raw.strip(bytes(1)))"""
    assert python(script, tiny, cwd=ROOT) == ["b''"]


def test_the_plugin_writes_where_it_was_told_before_a_change_of_folder(tmp_path, monkeypatch):
    for name in "first", "second":
        (tmp_path / name).mkdir()
    monkeypatch.setenv("DECANT_STATS", "stats.json")
    monkeypatch.chdir(tmp_path / "first")
    with live.backend(live.DEVICE) as backend:
        monkeypatch.chdir(tmp_path / "second")
        live.run_on(backend, lambda g: g.neg(g.x(4)))
    assert json.loads((tmp_path / "first/stats.json").read_text())["nodes_openvino"] == 1


@pytest.mark.parametrize(
    "closing", ["first.close(); second.close()", "t = threading.Thread(target=second.close); t.start(); t.join()"]
)
def test_a_signal_is_handled_however_contexts_were_destroyed(site, talker, closing):
    script = f"""if True:
        import decant, signal, sys, threading
        signal.signal(signal.SIGUSR1, lambda *frame: print("handled"))
        first, second = decant.Chat(sys.argv[1]), decant.Chat(sys.argv[1])
        {closing}
        signal.raise_signal(signal.SIGUSR1)"""
    assert python(script, talker, cwd=site) == ["handled"]


FORKING = """
import os, sys, decant

def answer(chat):
    return chat.stream([{"role": "user", "content": "a ab"}], max_tokens=8, temperature=0)

def attempt(action):
    try:
        print("answered" if list(action()) == expected else "differs", flush=True)
    except decant.DecantError as error:
        print("refused" if "fork" in str(error) else error, flush=True)

def in_child(*actions):
    if not (child := os.fork()):
        for action in actions:
            attempt(action)
        sys.exit(7)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

def new_chat():
    return decant.Chat(sys.argv[1], threads=int(sys.argv[2]), attention=sys.argv[3])

chat = new_chat()
expected = list(answer(chat))
in_child()
in_child(lambda: answer(chat), lambda: answer(new_chat()))
unfinished = answer(chat)
next(unfinished)
in_child(lambda: unfinished)
attempt(lambda: answer(chat))
chat.close()
in_child(lambda: answer(new_chat()))
"""


@pytest.mark.parametrize(("threads", "attention"), [(1, "packed"), (2, "packed"), (2, "sdpa")])
def test_a_forked_child_exits_and_is_refused_a_model_while_its_parent_has_one(site, talker, threads, attention):
    lines = python(FORKING, talker, threads, attention, cwd=site)
    assert lines == ["7", "refused", "refused", "7", "refused", "7", "answered", "answered", "7"]


def test_a_context_whose_step_failed_takes_no_more_tokens(site, talker):
    """The fork is only a way to make a step fail."""
    script = """if True:
        import os, sys, decant
        from ctypes import c_size_t
        chat = decant.Chat(sys.argv[1], threads=1)
        if os.fork():
            sys.exit(os.wait()[1])
        context = chat._engine.scheduler.context
        for _ in range(2):
            try:
                decant._native.checked("context_feed", context, bytes(4), c_size_t(1), None, c_size_t())
            except decant.DecantError as error:
                print(error)"""
    first, second = python(script, talker, cwd=site)
    assert "forked" in first
    assert "reset the context" in second


def bytes_written(process):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])


def test_ctrl_c_stops_convert_and_leaves_nothing(tmp_path, site):
    """The weights are a hole of 1 GB. The process stays until its input ends, so that its writes can be counted."""
    sizes, model = replace(BLOCKY, width=2048, ffn_width=8192, layers=20), tmp_path / "model.gguf"
    llama_file.write_sparse(model, sizes.keys(), dict(sizes.shapes()), "Q8_0")
    script = """if True:
        import signal, sys, decant
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            decant.convert(*sys.argv[1:], threads=1)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
            sys.stdin.read()"""
    command = [sys.executable, "-c", script, model, tmp_path / "out"]
    with subprocess.Popen(command, cwd=site, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and bytes_written(process) < 4 << 20:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        assert bytes_written(process) < model.stat().st_size / 2
        assert list(tmp_path.iterdir()) == [model]
