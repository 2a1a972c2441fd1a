"""Runs stock OpenVINO GenAI in a process of its own, to be sure that none of our code helps it.

`call(function, arguments...)` runs a function of this file there. Arguments and results are JSON."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openvino as ov
import openvino_genai as genai
from PIL import Image

PLAIN = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
NPU_ON_CPU = {"NPUW_DEVICES": "CPU", "MAX_PROMPT_LEN": 64, "MIN_RESPONSE_LEN": 32}


def call(function, *arguments):
    command = [sys.executable, __file__, function.__name__, json.dumps(arguments, default=str)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def padded(prompts):
    """As one batch."""
    width = max(map(len, prompts))
    ids = np.array([[0] * (width - len(prompt)) + prompt for prompt in prompts])
    mask = np.array([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
    return genai.TokenizedInputs(ov.Tensor(ids), ov.Tensor(mask))


def greedy_tokens(folder, backends, prompts, count, settings):
    """For each backend: the tokens after each prompt by itself, and then after all in one batch."""
    results = {}
    for backend in backends:
        pipeline = genai.LLMPipeline(folder, "CPU", **PLAIN, **settings, **backend_settings(backend))
        inputs = [ov.Tensor(np.array([prompt])) for prompt in prompts]
        inputs.append(padded(prompts))
        outputs = [pipeline.generate(each, max_new_tokens=count, ignore_eos=True) for each in inputs]
        results[backend] = [tokens for output in outputs for tokens in output.tokens]
    return results


def with_adapter(folders, backends, adapter, alpha, prompt, count):
    """For each folder and backend: the greedy tokens, and the sum of their log-probabilities."""
    outcomes = []
    for folder, backend in itertools.product(folders, backends):
        config = genai.AdapterConfig(genai.Adapter(adapter), alpha)
        pipeline = genai.LLMPipeline(folder, "CPU", **PLAIN, ATTENTION_BACKEND=backend, adapters=config)
        output = pipeline.generate(ov.Tensor(np.array([prompt])), max_new_tokens=count, ignore_eos=True, logprobs=1)
        outcomes.append({"tokens": output.tokens[0], "score": output.scores[0]})
    return outcomes


def chat_tokens(folder, message, count, settings):
    """The prompt that the folder makes of a message, and for each backend the tokens after it."""
    tokenizer = genai.Tokenizer(folder)
    text = tokenizer.apply_chat_template([{"role": "user", "content": message}], add_generation_prompt=True)
    prompt = tokenizer.encode(text, add_special_tokens=False).input_ids
    results = {"prompt": prompt.data[0].tolist()}
    for backend in "SDPA", "PA":
        pipeline = genai.LLMPipeline(folder, "CPU", **PLAIN, **settings, ATTENTION_BACKEND=backend)
        results[backend] = pipeline.generate(prompt, max_new_tokens=count, ignore_eos=True).tokens[0]
    return results


def answer(folder, question, settings):
    return genai.LLMPipeline(folder, "CPU", **settings).generate(question)


def rerank_scores(folder, queries, documents):
    """For each query, each document's score."""
    pipeline = genai.TextRerankPipeline(folder, "CPU", **PLAIN, top_n=len(documents))
    return [[score for _, score in sorted(pipeline.rerank(query, documents))] for query in queries]


def bare_tokens(folder, texts):
    """What Model Server gets of a reranker's tokenizer."""
    encoded = genai.Tokenizer(folder).encode(texts)
    return [
        ids[mask == 1].tolist() for ids, mask in zip(encoded.input_ids.data, encoded.attention_mask.data, strict=True)
    ]


def backend_settings(backend):
    """Two of the backends are continuous batching, with prompts read in parts. "server" also remembers them."""
    if backend not in ("batching", "server"):
        return {} if backend == "default" else {"ATTENTION_BACKEND": backend}
    scheduler = genai.SchedulerConfig()
    scheduler.enable_prefix_caching, scheduler.max_num_batched_tokens = backend == "server", 32
    return {"scheduler_config": scheduler}


def talk(folder, backend, questions, follow_up, limit):
    """Everything here takes and gives text, and leaves the template and the end of an answer to the folder."""
    pipeline, streamed = genai.LLMPipeline(folder, "CPU", **PLAIN, ATTENTION_BACKEND=backend), []
    history = genai.ChatHistory([{"role": "user", "content": questions[0]}])
    first = pipeline.generate(history, streamer=streamed.append, max_new_tokens=limit).texts[0]
    history.append({"role": "assistant", "content": first})
    history.append({"role": "user", "content": follow_up})
    results = {"turns": [first, pipeline.generate(history, max_new_tokens=limit).texts[0]]}
    pipeline.finish_chat()
    results["batch"] = pipeline.generate(questions, max_new_tokens=limit).texts
    results["beams"] = pipeline.generate(questions[:1], max_new_tokens=limit, num_beams=2, num_return_sequences=2).texts
    return results | {"streamed": "".join(streamed)}


def second_turn(folder):
    """From the cache of the first turn, which must be cut back to fit, and then from nothing."""
    pipeline = genai.LLMPipeline(folder, "CPU", **PLAIN, ATTENTION_BACKEND="SDPA")
    history = genai.ChatHistory([{"role": "user", "content": "abc cab"}])
    history.append({"role": "assistant", "content": pipeline.generate(history, max_new_tokens=8).texts[0][:2]})
    history.append({"role": "user", "content": "ba"})
    continued = pipeline.generate(history, max_new_tokens=12, ignore_eos=True).texts[0]
    pipeline.finish_chat()
    return continued, pipeline.generate(history, max_new_tokens=12, ignore_eos=True).texts[0]


def serve(folder, questions, limit):
    """Continuous batching, in which each request arrives while those before it are under way."""
    scheduler = backend_settings("server")["scheduler_config"]
    pipeline, handles = genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", PLAIN), []
    config, tokenizer = pipeline.get_config(), pipeline.get_tokenizer()
    config.max_new_tokens = limit
    for index, question in enumerate(questions):
        prompt = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)
        handles.append(pipeline.add_request(index, prompt, config))
        for _ in range(3):
            pipeline.step()
    while pipeline.has_non_finished_requests():
        pipeline.step()
    outputs = [handle.read_all()[0] for handle in handles]
    return [[tokenizer.decode(output.generated_ids), output.finish_reason.name] for output in outputs]


def on_npu(folder, ways, prompt, count):
    """For each set of properties: the NPU pipeline's tokens and the sum of their log-probabilities, or its error."""
    ids, outcomes = ov.Tensor(np.array([prompt])), []
    for way in ways:
        try:
            pipeline = genai.LLMPipeline(folder, "NPU", **NPU_ON_CPU, **way)
            pipeline.generate(ids, max_new_tokens=2)
        except RuntimeError as error:
            outcomes.append({"error": str(error)})
            continue
        output = pipeline.generate(ids, max_new_tokens=count, ignore_eos=True, logprobs=1)  # which also throws on NaN
        outcomes.append({"tokens": output.tokens[0], "score": output.scores[0]})
    return outcomes


def answer_on_npu(folder, question):
    return genai.LLMPipeline(folder, "NPU", **NPU_ON_CPU).generate(question, max_new_tokens=8)


def embed_on_npu(folder, texts):
    pipeline = genai.TextEmbeddingPipeline(folder, "NPU", NPUW_DEVICES="CPU", MAX_PROMPT_LEN=64, **PLAIN)
    return [pipeline.embed_documents([text])[0] for text in texts]


def embed(folder, texts, configs):
    """The texts' vectors under each config, which names its pooling_type by a string."""
    results = []
    for given in configs:
        config = dict(given)
        if "pooling_type" in config:
            config["pooling_type"] = getattr(genai.TextEmbeddingPipeline.PoolingType, config["pooling_type"])
        pipeline = genai.TextEmbeddingPipeline(folder, "CPU", genai.TextEmbeddingPipeline.Config(**config), **PLAIN)
        results.append(pipeline.embed_documents(texts))
    return results


class TokenList(genai.StreamerBase):
    def __init__(self):
        super().__init__()
        self.tokens = []

    def write(self, tokens):
        self.tokens += tokens if isinstance(tokens, list) else [tokens]
        return genai.StreamingStatus.RUNNING

    def end(self):
        pass


def answer_about(pipeline, prompt, files, count):
    """A VLMPipeline's tokens, and the sum of their log-probabilities."""
    images, streamer = [ov.Tensor(np.array(Image.open(file))) for file in files], TokenList()
    config = {"max_new_tokens": count, "ignore_eos": True, "logprobs": 1}
    output = pipeline.generate(prompt, images=images, streamer=streamer, **config)
    return {"tokens": streamer.tokens, "score": output.scores[0]}


def last_answer(pipeline, turns, count):
    """Each turn is a message and its images' files. The history has "No." for each earlier answer."""
    if len(turns) == 1:
        return answer_about(pipeline, *turns[0], count)
    history = genai.ChatHistory()
    for message, files in turns:
        history.append({"role": "user", "content": message})
        answer = answer_about(pipeline, history, files, count)
        history.append({"role": "assistant", "content": "No."})
    return answer


def see(folder, backends, conversations, count, settings):
    results = {}
    for backend in backends:
        pipeline = genai.VLMPipeline(folder, "CPU", **(PLAIN | settings), **backend_settings(backend))
        results[backend] = [last_answer(pipeline, turns, count) for turns in conversations]
    return results


if __name__ == "__main__":
    result = globals()[sys.argv[1]](*json.loads(sys.argv[2]))
    assert ("libdecant" in Path("/proc/self/maps").read_text()) == ("libdecant" in sys.argv[2])
    print(json.dumps(result))
