"""Runs a model in the llama-cpp-python on PYTHONPATH, as a user does: in_python.py PLUGIN MODEL OUT SETTINGS

OUT gets the CPU backend's logits and then the plug-in's. SETTINGS, in JSON, are fields of llama_context_params."""

import ctypes
import json
import sys

import llama_cpp
import numpy as np

plugin, model, out, settings = sys.argv[1:]
IDS = np.random.default_rng(0).integers(200, size=26).tolist()
default_params = llama_cpp.llama_cpp.llama_context_default_params


def logits(layers, n_rs_seq=None, **arguments):
    if n_rs_seq:  # the class has no argument for it
        params = default_params()
        params.n_rs_seq = n_rs_seq
        llama_cpp.llama_cpp.llama_context_default_params = lambda: params
    llama = llama_cpp.Llama(
        model, n_gpu_layers=layers, n_ctx=256, n_threads=1, n_threads_batch=1, logits_all=True, **arguments
    )
    for batch in IDS[:19], IDS[19:20], IDS[20:21], IDS[21:]:
        llama.eval(batch)
    rows = llama.scores[: len(IDS)].copy()
    llama.close()
    return rows


theirs = logits(0, **json.loads(settings))
library = llama_cpp.llama_cpp._lib
library.ggml_backend_load(plugin.encode())
np.save(out, [theirs, logits(-1, **json.loads(settings))])
library.ggml_version.restype = ctypes.c_char_p
print(llama_cpp.__version__, library.ggml_version().decode())
