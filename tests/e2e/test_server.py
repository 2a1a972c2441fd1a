"""The plug-in inside llama-server, from another release of llama.cpp than the oracle's, on loopback."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import adapters
import live
import numpy as np
import pytest
from llama_server import VOCABULARY, all_logprobs, server, write_model
from support import PLUGIN, nmse, random_ids, slow_except, write_overflowing

from tools import published

EXACT = "-ctk", "f32", "-ctv", "f32", "-fa", "off"


@pytest.fixture(scope="module")
def program(request):
    return shutil.which("llama-server") or request.getfixturevalue("llama_programs") / "llama-server"


def on_both(program, folder, script, *flags):
    """What the script gives with the plug-in and with the CPU backend. Every node must have run on OpenVINO."""
    variables = {"GGML_BACKEND_PATH": str(PLUGIN), "DECANT_STATS": str(folder / "stats.json")}
    with server(program, folder, [*flags, "-dev", "DECANT"], variables) as client:
        ours = script(client)
    stats = json.loads((folder / "stats.json").read_text())
    print(stats)
    assert stats["nodes_openvino"] > 0
    assert stats["nodes_fallback"] == 0
    with server(program, folder, [*flags, "-dev", "none"], {}) as client:
        return ours, script(client)


def two_turns(client):
    messages = []
    for question in "What is the capital of France?", "And of Italy?":
        messages.append({"role": "user", "content": question})
        reply = client.ask("/v1/chat/completions", messages=messages, temperature=0, max_tokens=8)
        messages.append({"role": "assistant", "content": reply["choices"][0]["message"]["content"]})
    assert reply["timings"]["cache_n"] > 0
    return [message["content"] for message in messages[1::2]]


def four_clients(client):
    prompts = "One, two, three,", "The sun rises in the", "def square(x):", "Water is made of hydrogen and"
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda prompt: client.complete(prompt, 6)["content"], prompts))


def after_a_cancelled_request(client):
    body = {"prompt": "Monday, Tuesday,", "temperature": 0, "stream": True, "ignore_eos": True}
    with client.request("/completion", body) as response:
        assert response.readline().startswith(b"data:")
    return client.complete("Monday, Tuesday,", 4)["content"]


def past_the_context(client):
    """Each slot has 256 cells."""
    text = " ".join(map(str, range(100, 200)))
    reply = client.complete(client.ask("/tokenize", content=text)["tokens"][:251], 10)
    assert reply["truncated"]
    assert reply["tokens_predicted"] == 10
    return reply["content"]


@pytest.mark.parametrize(
    "flags",
    [("-np", 4, "-c", 1024, *EXACT), pytest.param(("-c", 256), marks=pytest.mark.slow)],
    ids=["a stream for each slot", "defaults"],
)
def test_greedy_answers_are_the_cpu_backends(tmp_path, program, smol_f32, flags):
    def script(client):
        return [ask(client) for ask in (past_the_context, two_turns, four_clients, after_a_cancelled_request)]

    ours, theirs = on_both(program, tmp_path, script, "-m", smol_f32, "--context-shift", *flags)
    assert ours == theirs
    assert "Paris" in ours[1][0]


def test_a_client_whose_token_overflows_the_cache_spoils_no_other(tmp_path, program):
    """The CPU backend, which is the oracle, never meets that token."""
    model = write_overflowing(tmp_path / "model.gguf", VOCABULARY, "attn_v", token=7)
    flags = ["-m", model, "-c", 256, "-np", 2, "--kv-unified", "-fa", "off"]

    def logprobs(client):
        replies = [client.complete(list(range(10, end)), 3) for end in (13, 40)]
        return np.array([token["logprob"] for reply in replies for token in reply["completion_probabilities"]])

    with server(program, tmp_path, [*flags, "-dev", "DECANT"], {"GGML_BACKEND_PATH": str(PLUGIN)}) as client:
        with client.request("/completion", {"prompt": [*range(50, 70), 7], "n_predict": 1, "temperature": 0}) as bad:
            bad.read()
        ours = logprobs(client)
    with server(program, tmp_path, [*flags, "-dev", "none"], {}) as client:
        assert nmse(ours, logprobs(client)) <= 1e-4


def test_embeddings_are_the_cpu_backends(tmp_path, program):
    def script(client):
        batches = ["A cat sat on the mat."], ["Short.", "Two texts of different lengths in one batch."]
        replies = [client.ask("/v1/embeddings", input=texts)["data"] for texts in batches]
        return np.array([each["embedding"] for reply in replies for each in reply])

    assert nmse(*on_both(program, tmp_path, script, "-m", published.minilm(), "--embeddings")) <= 1e-5


@pytest.mark.parametrize("name", ["qwen35", "mamba"])
def test_recurrent_states_of_this_release(tmp_path, program, name):
    """Its GATED_DELTA_NET takes them in another shape."""
    model = write_model(tmp_path / "model.gguf", name)

    def script(client):
        replies = [client.complete(random_ids(count, count), 3) for count in (9, 20)]
        return np.array([token["logprob"] for reply in replies for token in reply["completion_probabilities"]])

    assert nmse(*on_both(program, tmp_path, script, "-m", model, "-c", 256, "-np", 2, *EXACT)) <= 1e-9


# States and heads have the sizes of published models.
WIDE = {"embedding_length": 512, "ssm.inner_size": 1024, "context_length": 4096}
RECURRENT = {
    "qwen35": WIDE
    | {
        "embedding_length": 128,
        "ssm.inner_size": 2048,
        "ssm.state_size": 128,
        "ssm.time_step_rank": 16,
        "ssm.group_count": 16,
    },
    "mamba": WIDE | {"ssm.state_size": 16, "ssm.time_step_rank": 32},
    "granitehybrid": WIDE | {"ssm.state_size": 128, "ssm.time_step_rank": 16, "ssm.group_count": 1},
}


@pytest.mark.parametrize("name", slow_except(RECURRENT, ["qwen35"]))
@pytest.mark.parametrize("slots", [pytest.param(6, marks=pytest.mark.slow), -1], ids=["six streams", "default slots"])
def test_recurrent_layers_take_little_more_memory_than_on_the_cpu_backend(tmp_path, program, name, slots):
    """Six clients come and go, with prompts and answers of many lengths, so batches are of many kinds."""
    model = write_model(tmp_path / "model.gguf", name, RECURRENT[name])

    def script(client):
        def ask_in_turn(number):
            lengths = 600 - 90 * number, 3 + 7 * number, 150 + 31 * number
            replies = [
                client.complete(random_ids(length, length), 4 + (length + 5 * number) % 17) for length in lengths
            ]
            return [reply["completion_probabilities"][0]["logprob"] for reply in replies]

        with ThreadPoolExecutor(6) as pool:
            return np.array(list(pool.map(ask_in_turn, range(6)))), client.peak_mib()

    flags = "-m", model, "-c", 6 * 1024, "-np", slots
    (answers, ours), (expected, theirs) = on_both(program, tmp_path, script, *flags)
    assert nmse(answers, expected) <= 1e-5
    print(f"peaks: {ours:.0f} MiB with the plug-in, {theirs:.0f} MiB without")
    assert ours <= theirs + 150


def test_each_request_has_its_own_lora_scale(tmp_path, program):
    """The counts are read while the server runs."""
    model = write_model(tmp_path / "model.gguf", "llama")
    flags = ["-m", model, "--lora", adapters.write(tmp_path / "adapter.gguf", model), "-c", 256, "-np", 1, *EXACT]
    stats = tmp_path / "stats.json"

    def answers(client, scales):
        options = [{"lora": [{"id": 0, "scale": scale}], "n_probs": 203, "cache_prompt": False} for scale in scales]
        return [all_logprobs(client.complete(random_ids(9), 3, **each)) for each in options]

    variables = {"GGML_BACKEND_PATH": str(PLUGIN), "DECANT_STATS": str(stats)}
    with server(program, tmp_path, [*flags, "-dev", "DECANT"], variables) as client:
        ours = answers(client, [1, 0])
        time.sleep(0.5)
        before = json.loads(stats.read_text())
        ours += answers(client, [0.5, -1, 0, 1])
        live.await_stats(stats, lambda now: now["nodes_openvino"] > before["nodes_openvino"])
    after = json.loads(stats.read_text())
    assert after["compilations"] == before["compilations"] > 0
    assert after["nodes_fallback"] == 0
    assert (tmp_path / "server.log").read_text().count("decant: running on OpenVINO's CPU with packed weights") == 1

    with server(program, tmp_path, [*flags, "-dev", "none"], {}) as client:
        theirs = answers(client, [1, 0, 0.5, -1, 0, 1])
    assert max(map(nmse, ours, theirs)) <= 1e-9
    assert nmse(theirs[2], theirs[0]) > 1e-4  # the scale shows


def test_the_counts_grow_and_are_whole_during_an_answer(tmp_path, program):
    model, stats = write_model(tmp_path / "model.gguf", "llama"), tmp_path / "stats.json"
    flags = ["-m", model, "-c", 256, "--context-shift", "-dev", "DECANT"]
    endless = {"prompt": [5], "temperature": 0, "stream": True, "ignore_eos": True}
    with (
        server(program, tmp_path, flags, {"GGML_BACKEND_PATH": str(PLUGIN), "DECANT_STATS": str(stats)}) as client,
        client.request("/completion", endless) as response,
    ):
        seen = []
        while len(set(seen)) < 6:
            assert response.readline()
            seen += [json.loads(stats.read_text())["nodes_openvino"] for _ in range(10)]
            assert len(seen) < 1e6
    assert seen == sorted(seen)
