"""An export's error where OpenVINO computes in bf16, against f32. Any CPU with AVX-512 can do that on request."""

from functools import cache

import numpy as np
import openvino as ov
from openvino import opset13 as ops


@cache
def has_bf16():
    """Other CPUs take the hint, and compute in f32."""
    x = ops.parameter([1], np.float32)
    compiled = ov.compile_model(ov.Model([ops.relu(x)], [x]), "CPU", {"INFERENCE_PRECISION_HINT": "bf16"})
    return compiled.get_property("INFERENCE_PRECISION_HINT") == ov.Type.bf16


def compile_in(model, precision):
    return ov.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": 1})


def input_names(model):
    return {port.get_any_name() for port in model.inputs}


def run(compiled, ids, first_position=0, step=None):
    """The genai form's output as a row for each token. The sequences in `ids` are fed at once, or so many at a time."""
    request, (sequences, count), parts = compiled.create_infer_request(), ids.shape, []
    for start in range(0, count, step or count):
        end = min(start + (step or count), count)
        inputs = {
            "input_ids": ids[:, start:end],
            "position_ids": np.tile(first_position + np.arange(start, end), (sequences, 1)),
            "attention_mask": np.ones((sequences, end), np.int64),
            "beam_idx": np.arange(sequences, dtype=np.int32),
        }
        parts.append(request.infer({name: inputs[name] for name in input_names(compiled)})[0])
    return np.concatenate(parts, axis=1).reshape(sequences * count, -1)


def rows_at(compiled, position, vocabulary):
    """For the same tokens at any position. A model that is given no positions gets that many tokens before them. The
    others get several short sequences, since a token that meets other experts disturbs all after it."""
    random = np.random.default_rng(0)
    ids = random.integers(vocabulary, size=(8, 12))
    if "position_ids" in input_names(compiled):
        return run(compiled, ids, position)
    return run(compiled, np.append(random.integers(vocabulary, size=position), ids)[None])[position:]


def median_error(actual, reference):
    """The NMSE of the median token, as a few tokens meet other experts at any position."""
    return float(np.median(np.square(actual - reference).sum(axis=1) / np.square(reference).sum(axis=1)))
