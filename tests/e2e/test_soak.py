"""Thousands of requests of every kind: each gets its own answer, and none leaves anything behind."""

import os
import re
import statistics
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
from serving import served, wait_until
from soak_cases import LONG, MIB, PARALLEL, Cases, reference, write_model

pytestmark = pytest.mark.slow

CLIENTS = 32
ROUND = 500  # requests, after which memory is measured
MOST_GROWTH = 12 * MIB  # after the first round. A new peak of the cache or of a step's size may still add a few MiB
MOST_USUAL_GROWTH = ROUND * 1024  # in the median round, which tells a leak from such a peak

LOG_LINE = re.compile(r"decant: prompt: (\d+) tokens, (\d+) cached, .* answer: (\d+) tokens .* \| (\w+) \| seed \d+")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("soak") / "model.gguf")


@pytest.fixture
def cases(model):
    with reference(model) as llama:
        yield Cases(llama, seed=1)


def status_field(server, name):
    return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def memory_at_rest(server):
    """Without the pages of files, which the system takes and gives back as it likes."""
    wait_until(lambda: server.metric("decant_running") + server.metric("decant_waiting") == 0)
    return 1024 * (status_field(server, "RssAnon") + status_field(server, "VmSwap"))


def check_nothing_is_left(server, sizes):
    print("MiB after each round:", [round(size / MIB, 1) for size in sizes])
    assert max(sizes) - sizes[0] < MOST_GROWTH
    assert statistics.median(after - before for before, after in pairwise(sizes)) < MOST_USUAL_GROWTH
    assert server.metric("decant_requests_total", status="500") == 0
    wait_until(lambda: server.metric("process_open_fds") < 20)
    assert status_field(server, "Threads") < 16 + 2 * os.cpu_count()  # NumPy and asyncio size their pools by that


def endings(log):
    """How many answers ended in each way. One that has begun has some of its prompt from the cache."""
    counts = Counter()
    for line in log.splitlines()[1:]:
        fields = LOG_LINE.fullmatch(line)
        assert fields, line
        prompt, cached, made = map(int, fields.groups()[:3])
        if fields[4] != "cancelled":
            counts[fields[4]] += 1
        elif made:
            counts["cancelled in the answer"] += 1
        elif not cached:
            counts["cancelled in the queue"] += 1
        elif prompt > LONG:
            counts["cancelled in the prompt"] += 1
    return counts


def test_many_clients_at_once(model, cases):
    with (
        served(model, "-t", 2, "-np", PARALLEL, "--max-queue", 512) as text,
        served(model, "-t", 2, "--pooling", "mean") as embeddings,
        ThreadPoolExecutor(CLIENTS) as clients,
    ):
        text_sizes, embedding_sizes = [], []
        for _ in range(5000 // ROUND):
            checks = [partial(case, text) for case in cases.for_text(ROUND - 50)]
            checks += [partial(case, embeddings) for case in cases.for_embeddings(50)]
            cases.random.shuffle(checks)
            list(clients.map(lambda check: check(), checks))
            text_sizes.append(memory_at_rest(text))
            embedding_sizes.append(memory_at_rest(embeddings))

        check_nothing_is_left(text, text_sizes)
        check_nothing_is_left(embeddings, embedding_sizes)
        assert text.metric("decant_cached_tokens_total") > 50_000
        assert text.metric("decant_requests_total", status="499") > 100
        counts = endings(text.log())

    print(counts)
    assert "context_full" not in counts  # as an answer would be that nobody waits for
    assert min(counts[f"cancelled in the {stage}"] for stage in ("queue", "prompt", "answer")) >= 10
    # Another's answer would hardly pass for one's own.
    assert len({tuple(answer.words) for answer in cases.answers}) > 0.8 * len(cases.answers)


def test_one_client_that_lets_the_server_rest(model, cases):
    """Each request then gets a new thread to step the model."""
    shares = {cases.chat: 4, cases.completion: 2, cases.stopped: 2, cases.schema: 1, cases.tool_call: 1}
    with served(model, "-t", 2) as server:
        sizes = []
        for _ in range(6):
            for case in cases.mixed(shares, ROUND):
                case(server)
            sizes.append(memory_at_rest(server))
        check_nothing_is_left(server, sizes)
