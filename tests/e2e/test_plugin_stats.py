"""DECANT_STATS. test_server.py reads it beside a running llama-server."""

import json
import os
import subprocess
import sys
import time

import live
import pytest
from live import DEVICE
from support import ROOT

from tools import oracle


def one_node(g):
    return g.neg(g.x(4))


def counts(nodes, compilations):
    return {"nodes_openvino": nodes, "nodes_fallback": 0, "compilations": compilations}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("DECANT_STATS", str(tmp_path / "stats.json"))
    return tmp_path / "stats.json"


def test_backends_add_up_side_by_side_and_in_turn(path):
    path.write_text("of an earlier run")
    with live.backend(DEVICE) as first, live.backend(DEVICE) as second:
        assert json.loads(path.read_text()) == counts(0, 0)
        for backend in first, second, first:
            live.run_on(backend, one_node)
        assert live.await_stats(path, lambda stats: stats["nodes_openvino"] >= 3) == counts(3, 2)
    live.run(one_node, DEVICE)
    assert json.loads(path.read_text()) == counts(4, 3)
    assert list(path.parent.iterdir()) == [path]


def test_the_file_is_replaced_and_at_most_ten_times_a_second(path):
    """A reader that has it open keeps a whole one."""
    with live.backend(DEVICE) as backend, path.open() as first:
        start, versions = time.monotonic(), set()
        for _ in range(200):
            live.run_on(backend, one_node)
            versions.add(path.read_text())
        assert len(versions) <= 3 + 10 * (time.monotonic() - start)
        live.await_stats(path, lambda stats: stats == counts(200, 1))
        assert json.load(first) == counts(0, 0)


def test_a_host_that_never_frees_its_backend_leaves_the_last_counts(path):
    script = """if True:
        import live
        backend = live.ggml.backend_dev_init(live.DEVICE, None)
        for _ in range(5):
            live.run_on(backend, lambda g: g.neg(g.x(4)))
        live.ctypes.CDLL(None).exit(0)"""
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests/e2e"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert json.loads(path.read_text()) == counts(5, 1)


def test_a_link_stays_a_link(path):
    path.symlink_to("target.json")
    live.run(one_node, DEVICE)
    assert path.is_symlink()
    assert json.loads(path.read_text()) == counts(1, 1)


def test_a_file_that_cannot_be_written_gets_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("DECANT_STATS", str(tmp_path / "absent/stats.json"))
    with oracle.log() as lines:
        live.run(one_node, DEVICE)
    assert lines.count(f"decant: cannot write {tmp_path}/absent/stats.json: No such file or directory\n") == 1
