"""What bench/images.c measures, for llama.cpp's libmtmd on SmolVLM. Other settings are llama.cpp's defaults.

python -m bench.mtmd_peer MODEL MMPROJ IMAGE THREADS FLASH_ATTENTION
"""

import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any

import llama_cpp
from llama_cpp import mtmd_cpp as mtmd

from tools import mtmd_oracle, oracle

PROMPT = f"<|im_start|>User:{mtmd_oracle.MARKER}What is this?<end_of_utterance>\nAssistant:"


def is_text(chunk: Any) -> bool:
    return bool(mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT)


def decode(projector: Any, context: Any, chunk: Any, position: ctypes.c_int32, is_last: bool) -> None:
    """A slice must be the one that was encoded last."""
    batch, after = llama_cpp.llama_n_batch(context), ctypes.pointer(position)
    if is_text(chunk):
        status = mtmd.mtmd_helper_eval_chunk_single(projector, context, chunk, position.value, 0, batch, is_last, after)
    else:
        rows: Any = mtmd.mtmd_get_output_embd(projector)
        no_callback: Any = mtmd.mtmd_helper_post_decode_callback()
        status = mtmd.mtmd_helper_decode_image_chunk(
            projector, context, chunk, rows, position.value, 0, batch, after, no_callback, None
        )
    if status:
        raise oracle.failure("run the model")
    llama_cpp.llama_synchronize(context)


def look_at(projector: mtmd_oracle.Projector, context: Any, image: bytes) -> dict[str, float]:
    llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), False)
    start, decoding, position = time.perf_counter(), 0.0, ctypes.c_int32()
    with projector.cut(PROMPT, [image], False) as chunks:
        for chunk in chunks:
            if not is_text(chunk) and mtmd.mtmd_encode_chunk(projector.context, chunk):
                raise oracle.failure("encode an image")
            encoded = time.perf_counter()
            decode(projector.context, context, chunk, position, chunk is chunks[-1])
            decoding += time.perf_counter() - encoded
        answered = time.perf_counter() - start
    return {"encoded_s": answered - decoding, "answered_s": answered}


def main(model: str, mmproj: str, image: str, threads: str, flash_attention: str) -> None:
    params = llama_cpp.llama_context_default_params()
    params.n_ctx = 4096
    params.n_threads = params.n_threads_batch = int(threads)
    params.flash_attn_type = int(flash_attention)
    unwatched: Any = llama_cpp.ggml_backend_sched_eval_callback()
    fields = {"n_threads": int(threads), "flash_attn_type": int(flash_attention), "cb_eval": unwatched}
    with (
        mtmd_oracle.load(Path(model), Path(mmproj), **fields) as projector,
        oracle.new_context(projector.model, params) as context,
    ):
        rounds = [look_at(projector, context, Path(image).read_bytes()) for _ in range(2)]
    print(json.dumps(rounds[-1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
