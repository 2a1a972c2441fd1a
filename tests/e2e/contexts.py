"""Contexts with many sequences and requests, through the C API."""

import ctypes
from contextlib import contextmanager
from ctypes import POINTER, byref, c_float, c_int32, c_size_t, c_uint32, c_void_p

import numpy as np
from library import Generation, Outcome, Sampling, api, checked, made, opened


class Segment(ctypes.Structure):
    _fields_ = (
        ("sequence", c_int32),
        ("undoable", c_uint32),
        ("tokens", POINTER(c_int32)),
        ("count", c_size_t),
        ("logits", POINTER(c_float)),
        ("logit_rows", c_size_t),
    )


class Batch(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("segment_size", c_size_t), ("segments", c_void_p), ("segment_count", c_size_t))


def c_ids(ids):
    return (c_int32 * len(ids))(*ids)


class Request:
    """A greedy answer that never ends by itself, with the log-probability of each of its tokens."""

    def __init__(self, context, prompt, max_tokens, cancel_after=None, adapter_scales=None):
        self.prompt, self.tokens, self.logprobs = list(prompt), [], []
        self.job = Generation(
            c_ids(prompt),
            on_logprobs=self.note,
            cancelled=lambda user: cancel_after is not None and len(self.tokens) >= cancel_after,
            fill_mask=self.ban_control_tokens,
        )
        sampling = Sampling(size=ctypes.sizeof(Sampling), repeat_penalty=1, top_p=1)
        self.job.max_tokens, self.job.sampling = max_tokens, ctypes.addressof(sampling)
        if adapter_scales:
            self.job.adapter_scales = (c_float * len(adapter_scales))(*adapter_scales)
        self.handle = checked(api.context_submit, context.handle, context.tokenizer(), byref(self.job))
        context.requests.append(self.handle)

    def note(self, user, token, logprob, top, count):
        self.tokens.append(token)
        self.logprobs.append(logprob)

    @staticmethod
    def ban_control_tokens(user, mask, count):
        ctypes.memset(mask, 0xFF, 4 * count)
        mask[0] = 0xFFFFFFF0
        return True

    def outcome(self):
        outcome = Outcome(ctypes.sizeof(Outcome))
        checked(api.request_outcome, self.handle, byref(outcome))
        return outcome


class Context:
    def __init__(self, model, handle):
        self.model, self.handle, self.requests, self.own_tokenizer = model, handle, [], None
        self.width = api.context_vocabulary_size(handle)

    def tokenizer(self):
        self.own_tokenizer = self.own_tokenizer or checked(api.tokenizer_create, self.model, None)
        return self.own_tokenizer

    def run(self, feeds, undoable=0, rows=None):
        """`feeds` are pairs of a sequence and its ids. Gives the logits of each: all, or those of the last `rows`."""
        results = [np.empty((min(len(ids), rows or len(ids)), self.width), np.float32) for _, ids in feeds]
        segments = (Segment * len(feeds))()
        for segment, (sequence, ids), out in zip(segments, feeds, results, strict=True):
            segment.sequence, segment.tokens, segment.count = sequence, c_ids(ids), len(ids)
            segment.undoable = min(undoable, len(ids))
            segment.logits, segment.logit_rows = out.ctypes.data_as(POINTER(c_float)), len(out)
        batch = Batch(ctypes.sizeof(Batch), ctypes.sizeof(Segment), ctypes.addressof(segments), len(feeds))
        checked(api.context_run, self.handle, byref(batch))
        return results

    def alone(self, ids):
        """The logits of a new sequence."""
        sequence = self.fork(0, 0)
        (logits,) = self.run([(sequence, ids)])
        self.release(sequence)
        return logits

    def fork(self, sequence, length):
        return checked(api.sequence_fork, self.handle, sequence, length)

    def rewind(self, sequence, length):
        return api.sequence_rewind(self.handle, sequence, length)

    def length(self, sequence):
        return api.sequence_length(self.handle, sequence)

    def release(self, sequence):
        api.sequence_release(self.handle, sequence)

    def used(self):
        return api.context_cache_used(self.handle)

    def step(self):
        checked(api.context_step, self.handle)

    def finish(self):
        """Gives the most bytes that the cache held between steps."""
        most = 0
        while api.context_pending(self.handle):
            self.step()
            most = max(most, self.used())
        return most


def options_of(module, **options):
    """As the Python package lays them out."""
    settings = module._opening.native_options({"threads": 2, "lora": options.pop("lora", None)})
    settings.update(options, frozenset(options))
    return settings


@contextmanager
def context_for(module, path, **options):
    """Requests outlive the context, as they may."""
    settings = options_of(module, **options)
    with opened(path) as model:
        with made("context", model, byref(settings)) as handle:
            context = Context(model, handle)
            yield context
        for request in context.requests:
            api.request_destroy(request)
        api.tokenizer_destroy(context.own_tokenizer)
