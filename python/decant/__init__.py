"""Turns GGUF models into OpenVINO models, and runs them: a thin layer over libdecant.

A model is named by a path, or as hf:OWNER/REPO[:QUANT].
"""

from decant._native import DecantError
from decant.answers import Logprob, Message, Part, Reply, Result, Text, Thoughts, ToolCall
from decant.chat import Chat
from decant.embeddings import Embedder, embed
from decant.export import convert, extension_path, inspect, pipeline, plugin_path, read_model
from decant.hub import HubError, resolve
from decant.options import Options, Rope, Sampling, Settings
from decant.reranking import Reranker, rerank
from decant.tokens import Tokenizer, tokenize

__all__ = [
    "Chat",
    "DecantError",
    "Embedder",
    "HubError",
    "Logprob",
    "Message",
    "Options",
    "Part",
    "Reply",
    "Reranker",
    "Result",
    "Rope",
    "Sampling",
    "Settings",
    "Text",
    "Thoughts",
    "Tokenizer",
    "ToolCall",
    "convert",
    "embed",
    "extension_path",
    "inspect",
    "pipeline",
    "plugin_path",
    "read_model",
    "rerank",
    "resolve",
    "tokenize",
]
