"""Models of published sizes, as sparse files: a real header, and a hole for the weights."""

import json
import resource

import pytest
from support import decant, peak_memory

from tools import fixtures, llama_file, recipes
from tools.published_sizes import MODELS

MIB = 1 << 20


@pytest.mark.parametrize("model", MODELS)
def test_a_published_size(tmp_path, model):
    path, (name, sizes) = tmp_path / "model.gguf", MODELS[model]
    keys = recipes.keys_of(name, False, sizes)
    shapes = {tensor: shape for tensor, shape in fixtures.all_shapes(path, keys).items() if "scale" not in tensor}
    llama_file.write_sparse(path, keys, shapes, "Q4_0")

    report = json.loads(decant("inspect", path, "--json").stdout)
    assert [problem["message"] for problem in report["problems"] if "tokenizer" not in problem["message"]] == []
    assert report["memory"]["weight_bytes"] > 600 * MIB
    assert peak_memory("inspect", path)[0] < 200 * MIB

    # The limit ends the export at its first weights, when the graph and its XML are whole.
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))

    for weights in "portable", "packed":
        peak, errors = peak_memory(
            "convert", path, "-o", tmp_path / "out", "--weights", weights, preexec_fn=limit_file_size
        )
        assert "File too large" in errors
        assert peak < 200 * MIB
