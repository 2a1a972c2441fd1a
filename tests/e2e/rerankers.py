"""Tiny rerankers of each family, with the keys and the tensors that llama.cpp's converter gives theirs."""

import re
from dataclasses import dataclass, field

import vocabularies
from vocabularies import changed

from tools import fixtures, recipes

TEMPLATE = "<|im_start|>the\nx<|im_end|>\n<|im_start|>it's: {query}\nThe: {document}<|im_end|>\n<think>\n\n"
TWO_TURNS = "the <|im_start|>x\n{query} x<|im_end|>\n<|im_start|>The {document}.\n<|im_end|> the"
YES_OR_NO = {"pooling_type": 4, "classifier.output_labels": ["yes", "no"]}


def qwen_vocabulary():
    """GenAI looks for the two words."""
    keys = vocabularies.byte_bpe() | {"tokenizer.ggml.pre": "qwen2"}
    lacking = [word for word in ("yes", "no") if word not in keys["tokenizer.ggml.tokens"]]
    keys["tokenizer.ggml.tokens"] += lacking
    keys["tokenizer.ggml.token_type"] += [1] * len(lacking)
    return keys


bert_vocabulary = changed(vocabularies.wordpiece, add_eos_token=True, add_sep_token=False)
roberta_vocabulary = changed(
    vocabularies.unigram, add_space_prefix=True, add_bos_token=True, add_sep_token=True, seperator_token_id=2
)
BOTH_ENDS = {"add_bos_token": True, "add_eos_token": True, "seperator_token_id": 2}
modern_vocabulary = changed(vocabularies.byte_bpe, pre="modern-bert", add_sep_token=True, **BOTH_ENDS)
jina_vocabulary = changed(vocabularies.byte_bpe, pre="jina-v1-en", **BOTH_ENDS)


@dataclass(frozen=True)
class Family:
    architecture: str
    vocabulary: object
    keys: dict = field(default_factory=dict)
    without: str = "$^"  # the tensors that it lacks


FAMILIES = {
    "BERT": Family("bert", bert_vocabulary, without=r"^cls\.(weight|bias)"),
    "BERT of an old converter": Family("bert", vocabularies.wordpiece, {"pooling_type": 4}),
    "XLM-RoBERTa": Family("bert", roberta_vocabulary),
    "three labels": Family(
        "bert",
        roberta_vocabulary,
        {"classifier.output_labels": ["a", "b", "c"], "classifier.pooling_type": 1, "classifier.activation": "silu"},
    ),
    "ModernBERT": Family("modern-bert", modern_vocabulary, without=r"blk\.0\.attn_norm"),
    "ModernBERT of the first token": Family("modern-bert", modern_vocabulary, {"classifier.pooling_type": 2}),
    "Jina": Family("jina-bert-v2", jina_vocabulary),
    "NeoBERT": Family("neo-bert", bert_vocabulary),
    "Qwen3": Family("qwen3", qwen_vocabulary, YES_OR_NO | {"tokenizer.chat_template.rerank": TEMPLATE}),
    "two turns": Family(
        "qwen3vl", qwen_vocabulary, YES_OR_NO | {"pooling_type": None, "tokenizer.chat_template.rerank": TWO_TURNS}
    ),
}


def write(path, family, changes=None):
    """Like most published ones, it names no pooling unless its family does."""
    vocabulary = family.vocabulary()
    own = {"pooling_type": None, "vocab_size": len(vocabulary["tokenizer.ggml.tokens"]), "context_length": 256}
    keys = recipes.keys_of(family.architecture, False, own | family.keys | (changes or {})) | vocabulary
    shapes = fixtures.all_shapes(path, keys)
    classifier = {name: shape for name, shape in shapes.items() if name.startswith("cls.")}
    shapes = fixtures.needed_shapes(path, keys, shapes) | classifier
    fixtures.write_random(path, keys, {name: s for name, s in shapes.items() if not re.search(family.without, name)})
    return path
