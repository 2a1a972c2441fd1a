"""The commands' output."""

import ctypes
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from support import DECANT, ROOT, TINY, decant, refusal, write_tiny

import gguf
from tools import oracle


def test_inspect_agrees_with_the_gguf_package(smol_q4):
    ours, theirs = json.loads(decant("inspect", smol_q4, "--json", "-c", 100).stdout), gguf.GGUFReader(smol_q4)
    assert ours["tensors"] == [
        {"name": tensor.name, "type": tensor.tensor_type.name, "shape": tensor.shape.tolist(), "bytes": tensor.n_bytes}
        for tensor in theirs.tensors
    ]
    assert ours["metadata"]["llama.rope.freq_base"] == 100000
    assert ours["metadata"]["tokenizer.chat_template"] == theirs.fields["tokenizer.chat_template"].contents()
    assert ours["metadata"]["tokenizer.ggml.tokens"]["count"] == 49152
    assert ours["memory"]["cache_bytes_per_token"] == 30 * 2 * 192 * 2
    assert ours["memory"]["context_length"] == 100
    assert ours["problems"] == []


def test_inspect_lists_every_problem_and_no_escape_sequence(tmp_path):
    tensors = {"blk.0.attn_q.weight": None, "blk.1.ffn_up.weight": None, "odd\x1b[2J": np.zeros(1, np.float32)}
    text = decant("inspect", write_tiny(tmp_path / "model.gguf", {"general.name": "\x1b[2J\x9b2J"}, tensors)).stdout
    problems = text.split("Problems\n")[1].splitlines()
    for line, cause in zip(
        problems, ["blk.0.attn_q", "blk.1.ffn_up", "tensor odd", "tokenizer 'no_vocab'"], strict=True
    ):
        assert cause in line
    assert not {"\x1b", "\x9b"} & set(text)


def test_every_type_has_ggmls_name_and_size(tmp_path):
    ggml = ctypes.CDLL(oracle.LIBRARIES / "libggml-base.so")
    ggml.ggml_type_name.restype = ctypes.c_char_p
    numbers = [number for number in range(44) if ggml.ggml_blck_size(number)]
    writer = gguf.GGUFWriter(tmp_path / "types.gguf", "none")
    for number in numbers:
        writer.add_tensor_info(str(number), [256], np.dtype(np.float32), 2048, raw_dtype=number)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.fout[0].write(bytes(2048 * len(numbers) + 32))
    writer.close()
    tensors = json.loads(decant("inspect", tmp_path / "types.gguf", "--json").stdout)["tensors"]
    assert [(tensor["type"], tensor["bytes"]) for tensor in tensors] == [
        (ggml.ggml_type_name(number).decode().upper(), ggml.ggml_row_size(number, ctypes.c_int64(256)))
        for number in numbers
    ]


def test_list():
    assert decant("list", "architectures").stdout.startswith("afmoe\napertus\n")
    assert "MUL_MAT" in decant("list", "ops").stdout.split()
    assert "cannot list 'novel'" in refusal("list", "novel", status=2)


@pytest.mark.parametrize("flags", [[], ["--weights", "portable"], ["--attention", "sdpa"]], ids=str)
def test_bench_prints_one_flat_object(tiny, flags):
    """The depth takes two chunks, the first of which wants no logits."""
    figures = json.loads(decant("bench", tiny, "-p", 16, "-n", 4, "-d", 600, "-t", 1, "--json", *flags).stdout)
    assert figures["threads"] == 1
    assert all(figures[name] > 0 for name in ("first_token_s", "prefill_tps", "decode_tps", "peak_rss_mib"))


def test_a_profile_accounts_for_each_op(blocky):
    table = decant("bench", blocky, "-p", 64, "-n", 8, "--profile").stdout.split("\n\n")[1].splitlines()[1:]
    shares = {line[:28].strip(): [float(word[:-1]) for word in line.split() if word.endswith("%")] for line in table}
    assert min(shares["DecantWeight"]) > 0
    assert list(shares)[-1] == "between nodes"
    assert {len(pair) for pair in shares.values()} == {2}


def test_a_profile_gives_the_serial_share_where_it_can_see_all_threads(blocky):
    flags = "bench", blocky, "-p", 64, "-n", 8, "--profile", "-t", 1
    serial = decant(*flags).stdout.split("\n\n")[2]
    assert serial.startswith("serial")
    assert serial.count("100.0%") == 4
    assert "serial" not in decant(*flags, "--attention", "sdpa").stdout


def test_the_default_count_of_threads_keeps_within_a_quota(tmp_path, tiny):
    library = tmp_path / "other_proc.so"
    source = ROOT / "tests/e2e/programs/other_proc.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    (tmp_path / "cgroup").write_text("0::/\n")
    (tmp_path / "mountinfo").write_text(f"35 24 0:30 / {tmp_path} rw - cgroup2 cgroup2 rw\n")

    def threads(quota, *flags):
        (tmp_path / "cpu.max").write_text(f"{quota} 100000\n")
        environment = {"LD_PRELOAD": library, "OTHER_PROC": tmp_path}
        return json.loads(decant("bench", tiny, "-p", 1, "-n", 1, "--json", *flags, env=environment).stdout)["threads"]

    assert threads(50000) == 1
    assert threads(50000, "-t", 2) == min(2, len(os.sched_getaffinity(0)))
    assert threads(10**9) == threads("max")


def test_both_graphs_can_be_dumped_after_any_step(tmp_path, tiny):
    text = decant("convert", tiny, "-o", tmp_path, "--weights", "packed", "--dump-after", "all").stderr
    dumps = dict(part.split("\n", 1) for part in text.split("; after ")[1:])
    assert list(dumps) == decant("list", "steps").stdout.split()
    assert dumps["build"].count("= FLASH_ATTN_EXT") == TINY.layers
    assert "in weight op" in dumps["fuse"]
    assert dumps["translate"].count("= SetRows") == dumps["make-stateful"].count("= ReadValue") == 2 * TINY.layers
    assert "= Sizes" in dumps["adapt-to-genai"]
    assert "= Sizes" not in dumps["lower-sizes"]


def test_help():
    assert "decant convert" in decant("--help").stdout
    assert "--prefill N" in decant("logits", "--help").stdout
    assert "decant convert" in decant(status=2).stderr
    assert "unknown command 'novel'" in refusal("novel", status=2)


def test_it_runs_from_any_folder_with_no_environment(tmp_path, tiny):
    decant("logits", tiny, "--ids", 1, "-o", "out", cwd=tmp_path, env={})
    assert (tmp_path / "out").stat().st_size == 4 * TINY.vocabulary


def test_converting_needs_no_openvino(tmp_path, tiny):
    for part in "bin/decant", "lib/libdecant.so.0":
        (tmp_path / part).parent.mkdir()
        shutil.copy(ROOT / "build" / part, tmp_path / part)
    subprocess.run([tmp_path / "bin/decant", "convert", tiny, "-o", tmp_path / "out"], check=True)
    done = subprocess.run([tmp_path / "bin/decant", "bench", tiny], capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs libdecant_openvino.so and OpenVINO" in done.stderr


def test_a_full_standard_output_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([DECANT, "list", "ops"], stdout=full, stderr=subprocess.DEVNULL).returncode == 1


def test_only_our_own_names_are_exported():
    names = subprocess.check_output(["nm", "-D", "--defined-only", ROOT / "build/lib/libdecant.so"], text=True).split()[
        2::3
    ]
    assert "decant_model_open" in names
    assert all(name.startswith("decant_") for name in names)
