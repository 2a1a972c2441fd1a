"""Driving exported models in the stock openvino package, as their consumers do."""

import numpy as np
import openvino as ov
from openvino._offline_transformations import paged_attention_transformation
from support import F32

SETTINGS = F32 | {"KV_CACHE_PRECISION": "f32", "INFERENCE_NUM_THREADS": 1}


def request_for(model):
    """Gives the request, and a function that runs it on whichever of its inputs the model has."""
    compiled = ov.compile_model(model, "CPU", SETTINGS)
    request, ports = compiled.create_infer_request(), {port.get_any_name(): port for port in compiled.inputs}

    def infer(inputs):
        kept = {name: np.array(x, ports[name].element_type.to_dtype()) for name, x in inputs.items() if name in ports}
        return request.infer(kept)

    return request, infer


def info(model, key):
    found = model.get_rt_info(key).astype(dict) if model.has_rt_info(key) else {}
    return {name: value.astype(str) if hasattr(value, "astype") else value for name, value in found.items()}


def make_mask(description, positions, cells):
    """As the model's rt_info describes it."""
    settings = dict(word.split("=") for word in description.split())
    window, back = int(settings["window"]) or 1 << 30, positions[:, None] - np.arange(cells)
    seen = {
        "back": (back >= 0) & (back < window),
        "chunk": (back >= 0) & (back <= positions[:, None] % window),
        "both_ways": abs(back) <= window // 2,
    }[settings["reach"]]
    return np.where(seen, -abs(back) * int(settings["distances"]), -np.inf)[None, None]


def feed(model, ids, steps):
    """The first output of the stateless or the stateful form, with whatever caches and states it has as inputs."""
    (_, infer), rows = request_for(model), []
    caches, states = info(model, "decant_caches"), info(model, "decant_states")
    kept = {
        name: np.zeros([d.get_length() if d.is_static else int(axis < 2) for axis, d in enumerate(shape)])
        for name, shape in ((name, model.input(name).partial_shape) for name in caches | states)
    }
    for start, end in steps:
        cells, positions = len(ids) if caches and not model.get_variables() else end, np.arange(start, end)
        rowed = {"tokens": ids[start:end], "positions": positions, "cache_rows": positions}
        inputs = {name: [[[row]]] for name, row in (rowed | {"output_rows": positions - start}).items()}
        inputs |= {name: make_mask(text, positions, cells) for name, text in info(model, "decant_masks").items()}
        inputs |= kept | {"presence": np.ones((1, 1, end - start, 1)), "beam_idx": [0]}
        inputs |= {
            name: np.pad(kept[name], [(0, 0), (0, 0), (0, cells - kept[name].shape[2]), (0, 0)]) for name in caches
        }
        out = infer(inputs)
        kept = {name: out[output] for name, output in (caches | states).items()}
        rows.append(out[0][0, 0])
    return np.concatenate(rows)


def two_padded(model, long, short):
    """Both sequences' logits from the genai form. They change places before their last tokens."""
    (_, infer), gap = request_for(model), len(long) - len(short)
    mask = np.array([[1] * (len(long) - 1), [0] * gap + [1] * (len(short) - 1)])
    inputs = {"input_ids": [long[:-1], [0] * gap + short[:-1]], "position_ids": np.maximum(mask.cumsum(1) - 1, 0)}
    first = infer(inputs | {"attention_mask": mask, "beam_idx": [0, 1]})["logits"]
    inputs = {"input_ids": [short[-1:], long[-1:]], "position_ids": [[len(short) - 1], [len(long) - 1]]}
    second = infer(inputs | {"attention_mask": np.hstack([mask[::-1], [[1], [1]]]), "beam_idx": [1, 0]})["logits"]
    return np.vstack([first[0], second[1]]), np.vstack([first[1, gap:], second[0]])


def two_paged(model, long, short):
    """The same under paged attention, which joins the sequences and reorders them by their blocks."""
    paged_attention_transformation(model)
    request, infer = request_for(model)
    for port in request.model_inputs:
        if "_cache." in port.get_any_name() or "_table." in port.get_any_name():
            table = ov.Tensor(port.element_type, [2, *(dim.get_length() for dim in list(port.partial_shape)[1:])])
            table.data[:] = 0
            request.set_tensor(port, table)

    def step(ids, past, blocks):
        inputs = {
            "input_ids": np.concatenate(ids),
            "position_ids": np.concatenate([np.arange(len(each)) + at for each, at in zip(ids, past, strict=True)]),
            "subsequence_begins": np.cumsum([0, *map(len, ids)]),
            "max_context_len": len(long),
            "past_lens": past,
            "block_indices": blocks,
            "block_indices_begins": [0, 1, 2],
            "la.past_lens": past,
            "la.block_indices": np.repeat(blocks, 2),
            "la.block_indices_begins": [0, 2, 4],
            "la.cache_interval": [32, 32],
        }
        return infer(inputs)["logits"][:, 0]

    first = step([long[:-1], short[:-1]], [0, 0], [0, 1])
    second = step([short[-1:], long[-1:]], [len(short) - 1, len(long) - 1], [1, 0])
    return np.vstack([first[: len(long) - 1], second[1]]), np.vstack([first[len(long) - 1 :], second[0]])


def two_encoded(model, long, short):
    """Both texts' vectors from an encoder's genai form, with the short one padded at both ends."""
    before = (len(long) - len(short)) // 2
    padding = before, len(long) - len(short) - before
    mask = [[1] * len(long), np.pad([1] * len(short), padding)]
    inputs = {"input_ids": [long, np.pad(short, padding)], "attention_mask": mask}
    vectors = request_for(model)[1](inputs)["last_hidden_state"]
    return vectors[0], vectors[1, before : before + len(short)]
