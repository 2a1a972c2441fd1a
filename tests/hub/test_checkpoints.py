"""Published checkpoints, for `make test-hub`: our greedy tokens and GenAI's, against llama.cpp's.

DECANT_CHECKPOINTS may name another table.
"""

import json
import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import F32, ROOT, decant, logits

from tools import oracle

HUB = runpy.run_path(ROOT / "python/decant/hub.py")
TABLE = Path(os.environ.get("DECANT_CHECKPOINTS") or Path(__file__).with_name("checkpoints.txt"))
ROWS = [line.split() for line in TABLE.read_text().splitlines() if line.strip() and not line.startswith("#")]
PROMPT = "The first ten prime numbers, in order, are 2, 3, 5,"
STEPS, CONTEXT = 16, 256

# Each runtime rounds quantized products its own way, so a near tie may fall to either token. All three see the same
# sequence, so one such choice does not change those after it.
NEAR_TIE, MOST_TIES = 0.5, 2


def check_choices(chosen, reference):
    shortfalls = reference.max(axis=1) - reference[np.arange(STEPS), chosen]
    assert shortfalls.max() <= NEAR_TIE
    assert np.count_nonzero(shortfalls) <= MOST_TIES


def genai_tokens(folder, ids):
    import openvino as ov
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(
        folder, "CPU", **F32, KV_CACHE_PRECISION="f16", DYNAMIC_QUANTIZATION_GROUP_SIZE=0
    )
    assert pipeline.get_tokenizer().encode(PROMPT).input_ids.data[0].tolist() == ids
    greedy = openvino_genai.GenerationConfig(max_new_tokens=STEPS, ignore_eos=True)
    return list(pipeline.generate(ov.Tensor(np.array([ids], np.int64)), greedy).tokens[0])


@pytest.mark.parametrize(("architecture", "name"), ROWS, ids=[name for _, name in ROWS])
def test_checkpoint(tmp_path, architecture, name):
    try:
        model = Path(HUB["resolve"](name))
    except HUB["UnreachableError"] as error:
        pytest.skip(str(error))
    assert json.loads(decant("inspect", model, "--json").stdout)["metadata"]["general.architecture"] == architecture
    with oracle.load(model, vocabulary_only=True) as vocabulary:
        ids = oracle.tokenize(vocabulary, PROMPT.encode())
    assert json.loads(decant("tokenize", model, "-p", PROMPT).stdout) == ids

    try:
        decant("convert", model, "-o", tmp_path / "export", "-c", CONTEXT)
        answer = genai_tokens(tmp_path / "export", ids)
    finally:
        shutil.rmtree(tmp_path / "export", ignore_errors=True)
    sequence = ids + answer[:-1]
    reference = oracle.logits(model, sequence, CONTEXT, prefill=len(ids))[-STEPS:]
    check_choices(answer, reference)
    check_choices(logits(model, sequence, "--prefill", len(ids), "-c", CONTEXT)[-STEPS:].argmax(axis=1), reference)
