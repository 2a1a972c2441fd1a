"""What drafts gain on SmolLM2-360M: python -m bench.drafts [--threads N] [--temp X]

Each prompt is answered without drafts, with n-grams, and with SmolLM2-135M as the draft model. The three answers take
turns of a few tokens, so that a machine whose speed drifts slows them alike. A speed is that of the answer after its
first token, and so includes the draft model's reading of the prompt."""

import argparse
import ctypes
import importlib
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench.draft_prompts import FREE, QUOTING
from tools import package, smollm2

MAX_TOKENS = 192
TURN_TOKENS = 16
DRAFTERS = ("ngram", "draft")


class Models:
    """A context for each kind of draft. They last as long as the process."""

    def __init__(self, native: Any, threads: int, temperature: float) -> None:
        self.native = native
        target, draft = (native.checked("model_open", bytes(smollm2.model("Q8_0", size))) for size in ("360M", "135M"))
        self.tokenizer = native.checked("tokenizer_create", target, None)
        self.template = native.checked("template_create", target, None)
        self.sampling = native.Sampling()
        native.call("sampling_defaults", target, self.sampling)
        self.sampling.temperature, self.sampling.seed = temperature, 1
        self.contexts = {}
        for kind in "none", *DRAFTERS:
            options = native.Options(threads=threads, draft_model=draft if kind == "draft" else None)
            options.update({"spec_type": kind}, frozenset({"spec_type"}))
            self.contexts[kind] = native.checked("context_create", target, options)


class Answer:
    def __init__(self, models: Models, kind: str, prompt: str) -> None:
        native = self.native = models.native
        self.context = models.contexts[kind]
        self.tokens: list[int] = []
        self.seconds = 0.0
        self.on_token = native.OnToken(Answer.keep)
        conversation = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
        count = ctypes.c_size_t()
        ids = native.checked("template_encode", models.template, models.tokenizer, conversation, ctypes.byref(count))
        job = native.Generation(prompt=ids, prompt_length=count, max_tokens=MAX_TOKENS, user=id(self))
        job.sampling, job.on_token = ctypes.pointer(models.sampling), self.on_token
        self.request = native.checked("context_submit", self.context, models.tokenizer, job)
        native.call("free", ids)
        self.run_to(1)
        self.seconds = 0.0

    def keep(self, token: int) -> bool:
        self.tokens.append(token)
        return True

    def is_pending(self) -> bool:
        return bool(self.native.number("context_pending", ctypes.c_size_t, self.context))

    def run_to(self, length: int) -> None:
        start = time.perf_counter()
        while len(self.tokens) < length and self.is_pending():
            self.native.checked("context_step", self.context)
        self.seconds += time.perf_counter() - start

    def finish(self) -> Any:
        outcome = self.native.Outcome()
        self.native.checked("request_outcome", self.request, outcome)
        self.native.call("request_destroy", self.request)
        return outcome


def answer_in_turns(models: Models, prompt: str) -> dict[str, Answer]:
    answers = {kind: Answer(models, kind, prompt) for kind in models.contexts}
    for length in range(TURN_TOKENS, MAX_TOKENS + TURN_TOKENS, TURN_TOKENS):
        for answer in answers.values():
            answer.run_to(length)
    return answers


def report_prompt(name: str, answers: dict[str, Answer]) -> dict[str, float]:
    """Prints a row, and gives each drafter's speed as a multiple of that without drafts."""
    plain = answers["none"]
    made = plain.finish().made_tokens
    ratios = {kind: plain.seconds / answers[kind].seconds for kind in DRAFTERS}
    cells = [name, str(made), f"{(made - 1) / plain.seconds:.1f}"]
    for kind in DRAFTERS:
        outcome = answers[kind].finish()
        cells += [f"{ratios[kind]:.2f}", f"{outcome.accepted_tokens} of {outcome.drafted_tokens}"]
    print("|", " | ".join(cells), "|", flush=True)
    return ratios


def report_group(models: Models, title: str, prompts: dict[str, str]) -> list[str]:
    """Gives the answers that drafts changed."""
    rows, changed = [], []
    for name, prompt in prompts.items():
        answers = answer_in_turns(models, prompt)
        rows.append(report_prompt(name, answers))
        changed += [f"{name} ({kind})" for kind in DRAFTERS if answers[kind].tokens != answers["none"].tokens]
    means = [f"**{geometric_mean(row[kind] for row in rows):.2f}** |" for kind in DRAFTERS]
    print(f"| **{title}, geometric mean** | | |", " | ".join(means), "|")
    return changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--temp", type=float, default=0, help="the temperature; the default is greedy")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as site:
        sys.path.insert(0, str(package.lay_out(Path(site))))
        models = Models(importlib.import_module("decant._native"), arguments.threads, arguments.temp)
    for kind in models.contexts:  # the first steps touch the weights and make buffers
        warm_up = Answer(models, kind, "Count from one to ten, and then do it again.")
        warm_up.run_to(3 * TURN_TOKENS)
        warm_up.finish()

    print("| Prompt | Tokens | No drafts, tok/s | N-grams | Accepted | 135M | Accepted |\n" + "|---" * 7 + "|")
    changed = report_group(models, "Quoting and editing", QUOTING) + report_group(models, "Free writing", FREE)
    if changed:
        sys.exit(f"Drafts changed these answers: {', '.join(changed)}")
    print("\nAll answers are the same with and without drafts.")


if __name__ == "__main__":
    main()
