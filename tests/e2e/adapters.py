"""LoRA adapters with random weights, in llama.cpp's format."""

from support import keys_and_tensors

from tools import fixtures, llama_file

RANK = 32


def write(path, model, matrix_type=None):
    """Adapts every matrix of the model: the embeddings, the experts and the head too."""
    keys, tensors = keys_and_tensors(model)
    is_tied = "output.weight" not in tensors  # llama.cpp cannot adapt such embeddings
    shapes = {}
    for name, tensor in tensors.items():
        if tensor.ndim == 1 or (name == "token_embd.weight" and is_tied):
            continue
        *experts, height, width = tensor.shape
        if name == "token_embd.weight":
            down, up = (height, RANK), (width, RANK)
        else:
            down, up = (*experts, RANK, width), (*experts, height, RANK)
        shapes |= {f"{name}.lora_a": down, f"{name}.lora_b": up}
    adapter_keys = {
        "general.architecture": keys["general.architecture"],
        "general.type": "adapter",
        "adapter.type": "lora",
        "adapter.lora.alpha": 8.0,
    }
    matrices = {name: fixtures.random_tensor(path.name + name, shape) for name, shape in shapes.items()}
    llama_file.write(path, adapter_keys, matrices, matrix_type)
    return path
