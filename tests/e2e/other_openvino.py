"""Runs exports in another release of OpenVINO, in a process of its own.

`outcomes(release, folders)` says what came of each under SDPA and under paged attention: the logits, or None if that
release threw."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openvino as ov
from openvino._offline_transformations import paged_attention_transformation

SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32", "INFERENCE_NUM_THREADS": 1}
IDS = np.random.default_rng(0).integers(200, size=100)
STEPS = [(0, 45), (45, 46), (46, 95), *((at, at + 1) for at in range(95, 100))]
BLOCKS = 4  # of 32 tokens


def outcomes(release, folders):
    """`release` is the folder of its package, whose name ends in its number."""
    command = [sys.executable, __file__, *map(str, folders)]
    environment = os.environ | {"PYTHONPATH": str(release), "CI": "true"}  # the last turns OpenVINO's telemetry off
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    version, results = json.loads(done.stdout.splitlines()[-1])
    assert version.startswith(release.name.split("-")[-1])
    return results


def feed(request, inputs_for):
    rows = []
    for start, end in STEPS:
        given = inputs_for(start, end)
        ports = [port for port in request.model_inputs if port.get_any_name() in given]
        inputs = {port: np.array(given[port.get_any_name()], port.element_type.to_dtype()) for port in ports}
        rows.extend(request.infer(inputs)["logits"].reshape(end - start, -1).tolist())
    return rows


def under_sdpa(model):
    def inputs_for(start, end):
        mask = np.ones((1, end))
        return {
            "input_ids": [IDS[start:end]],
            "position_ids": [range(start, end)],
            "attention_mask": mask,
            "beam_idx": [0],
        }

    return feed(ov.compile_model(model, "CPU", SETTINGS).create_infer_request(), inputs_for)


def shape_caches(model):
    """Releases before 2026 leave it to their caller to give a cache the axis of a block's tokens."""
    for cache in model.get_parameters():
        if "_cache." in cache.get_friendly_name() and len(cache.partial_shape) == 3:
            blocks, heads, size = cache.partial_shape
            cache.set_partial_shape(ov.PartialShape([blocks, heads, ov.Dimension(32), size]))
    model.validate_nodes_and_infer_types()


def under_paging(model):
    def inputs_for(start, end):
        blocks = (end + 31) // 32
        return {
            "input_ids": IDS[start:end],
            "position_ids": range(start, end),
            "subsequence_begins": [0, end - start],
            "max_context_len": end,
            "past_lens": [start],
            "block_indices": range(blocks),
            "block_indices_begins": [0, blocks],
            "la.past_lens": [start],
            "la.block_indices": [0, 0],
            "la.block_indices_begins": [0, 2],
            "la.cache_interval": [32 * BLOCKS],
        }

    paged_attention_transformation(model)
    shape_caches(model)
    request = ov.compile_model(model, "CPU", SETTINGS).create_infer_request()
    for port in request.model_inputs:
        if "_cache." in port.get_any_name() or "_table." in port.get_any_name():
            table = ov.Tensor(port.element_type, [BLOCKS, *(dim.get_length() for dim in list(port.partial_shape)[1:])])
            table.data[:] = 0
            request.set_tensor(port, table)
    return feed(request, inputs_for)


def attempt(way, folder):
    try:
        return way(ov.Core().read_model(Path(folder, "openvino_model.xml")))
    except RuntimeError:
        return None


if __name__ == "__main__":
    results = [{"sdpa": attempt(under_sdpa, each), "paged": attempt(under_paging, each)} for each in sys.argv[1:]]
    print(json.dumps([ov.get_version(), results]))
