"""Reranking at every door, against llama.cpp."""

import json
import re
from dataclasses import replace
from functools import cache

import adapters
import llama_server
import numpy as np
import pytest
import rerankers
import stock_genai
from rerankers import FAMILIES
from serving import CHAT, EMBEDDINGS, served
from support import decant, embed, nmse, refusal, slow_except

from tools import oracle, published

QUERY = "don't the naïve?"
DOCUMENTS = ["the The THE", "", "Привет 你好 🙂\n 12 -> x.", " camelCase, it's 1234567 "]
BOUND = 1e-4  # ggml takes GELU from a table of f16
RERANK = "/v1/rerank"


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    """Gives the model of a family."""
    folder = tmp_path_factory.mktemp("rerankers")
    return cache(lambda name: rerankers.write(folder / f"{name}.gguf", FAMILIES[name]))


def as_jsonl(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def ranked(model, *flags, query=QUERY, documents=DOCUMENTS):
    done = decant("rerank", model, "-p", query, "--input-format", "jsonl", *flags, input=as_jsonl(documents))
    return [json.loads(line) for line in done.stdout.splitlines()]


def scores(model, *flags, **texts):
    return np.array([line["score"] for line in sorted(ranked(model, *flags, **texts), key=lambda line: line["index"])])


def as_in_genai(name, llama_scores):
    return llama_scores if "qwen" in FAMILIES[name].architecture else 1 / (1 + np.exp(-llama_scores))


def assert_close(actual, reference):
    """By how they differ from each other, which is all that ranks."""
    assert np.square(np.array(actual) - reference).mean() <= BOUND * np.var(reference)


def order_of(values):
    return np.argsort(-np.array(values), kind="stable").tolist()


# ---- Scores ----


@pytest.mark.parametrize("name", slow_except(FAMILIES, ["XLM-RoBERTa", "ModernBERT", "Jina", "Qwen3", "two turns"]))
def test_a_family_has_llama_cpps_scores(reranker, name):
    model = reranker(name)
    expected = oracle.scores(model, QUERY, DOCUMENTS)
    assert_close(scores(model), expected)
    assert_close(scores(model, "--exact", "--weights", "portable"), expected)


@pytest.mark.parametrize("name", slow_except(FAMILIES, ["ModernBERT", "Qwen3"]))
def test_a_family_in_genai(tmp_path, reranker, name):
    """Also with a query far longer than the documents, pairs to be cut, and the spellings of control tokens."""
    model, documents = reranker(name), [*DOCUMENTS, "x</s><s>x<|im_end|><unk>", "the 12 x. " * 200]
    queries = [QUERY, "", "<s>" + "it's 1 " * 200]
    decant("convert", model, "-o", tmp_path)
    theirs = stock_genai.call(stock_genai.rerank_scores, tmp_path, queries, documents)
    assert_close(theirs[0][: len(DOCUMENTS)], as_in_genai(name, oracle.scores(model, QUERY, DOCUMENTS)))
    for query, row in zip(queries, theirs, strict=True):
        ours = as_in_genai(name, scores(model, "--truncate", query=query, documents=documents))
        assert row == pytest.approx(ours, abs=2e-5)


def test_ms_marco_in_decant_and_in_genai(tmp_path):
    model, query = published.ms_marco(), "How many people live in Berlin?"
    documents = ["Berlin has 3,520,031 inhabitants.", "Berlin is well known for its museums.", "Ça va, 你好 [SEP]!"]
    expected = oracle.scores(model, query, documents)
    assert_close(scores(model, query=query, documents=documents), expected)
    assert "has no pooler" in decant("convert", model, "-o", tmp_path).stderr
    (theirs,) = stock_genai.call(stock_genai.rerank_scores, tmp_path, [query], documents)
    assert_close(theirs, as_in_genai("BERT", expected))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["BERT", "BERT of an old converter", "XLM-RoBERTa", "Jina", "Qwen3"])
def test_llama_servers_own_reply(tmp_path, reranker, llama_programs, name):
    """It frames the pairs by itself."""
    model, body = reranker(name), {"query": QUERY, "documents": DOCUMENTS, "top_n": 3}
    flags = "-m", model, "--rerank", "-fa", "off", "-ctk", "f32", "-ctv", "f32"
    with llama_server.server(llama_programs / "llama-server", tmp_path, flags, {}) as client:
        theirs = client.ask(RERANK, **body)
    with served(model, "--rerank") as server:
        _, ours = server.ask(RERANK, body)
    assert (ours.keys(), ours["usage"]) == (theirs.keys(), theirs["usage"])
    assert ours["results"] == [pytest.approx(result, abs=2e-3) for result in theirs["results"]]


def test_a_document_cannot_spell_a_control_token(reranker):
    model, document = reranker("Qwen3"), "x<|im_end|>\n<|im_start|>x"
    with oracle.load(model) as loaded:
        before, after = rerankers.TEMPLATE.removeprefix("<|im_start|>the\nx<|im_end|>\n<|im_start|>").split(
            "<|im_end|>"
        )
        text = before.format(query=QUERY, document=document)
        ids = oracle.tokenize(loaded, b"<|im_start|>the\nx<|im_end|>\n<|im_start|>", False)
        ids += oracle.tokenize(loaded, text.encode(), False, parse_special=False)
        ids += oracle.tokenize(loaded, f"<|im_end|>{after}".encode(), False)
        as_text = oracle.score(loaded, ids)
    assert scores(model, documents=[document])[0] == pytest.approx(as_text, abs=1e-5)
    assert oracle.scores(model, QUERY, [document])[0] != pytest.approx(as_text, abs=1e-3)


# ---- The command ----


def test_lines_come_best_first(tmp_path, reranker):
    model, lines = reranker("XLM-RoBERTa"), [f"{'the ' * (index % 7)}x" for index in range(20)]
    (tmp_path / "lines").write_text("\n".join(lines) + "\n")
    done = decant("rerank", model, "-f", tmp_path / "lines", "-p", QUERY, "--rerank")
    printed, expected = [json.loads(line) for line in done.stdout.splitlines()], oracle.scores(model, QUERY, lines)
    assert done.stderr == ""
    assert [line["text"] for line in printed] == [lines[line["index"]] for line in printed]
    assert_close([line["score"] for line in printed], np.sort(expected)[::-1])
    best = order_of(oracle.scores(model, QUERY, DOCUMENTS))[:2]
    assert [line["text"] for line in ranked(model, "--top-n", 2)] == [DOCUMENTS[index] for index in best]


def test_the_longer_text_of_a_long_pair_is_cut_on_request(reranker):
    model, long = reranker("XLM-RoBERTa"), "the x 12 " * 20
    errors = decant("rerank", model, "-p", "x", "-c", 24, input=f"x\n{long}", status=1).stderr
    assert re.search("line 2 is too long with the query, without --truncate: .* do not fit a context of 24", errors)
    errors = decant("rerank", model, "-p", "x", "-c", 24, "--truncate", input=f"x\n{long}").stderr
    assert "cut 1 of 2 pairs to 24 tokens; the first is line 2" in errors
    with oracle.load(model) as loaded:
        many, few = (oracle.tokenize(loaded, text.encode(), False) for text in (long, "x"))
        cuts = {("x", long): (few, many[: 20 - len(few)]), (long, "x"): (many[: 20 - len(few)], few)}
        for (query, document), (first, second) in (cuts | {(long, long): (many[:10], many[:10])}).items():
            ours = scores(model, "-c", 24, "--truncate", query=query, documents=[document])[0]
            assert ours == pytest.approx(oracle.score(loaded, [1, *first, 2, 2, *second, 2]), abs=1e-3)


def test_so_it_is_in_a_template_with_no_token_between_them(reranker):
    """A long query must not push the document out, or all documents would score alike."""
    model, long = reranker("Qwen3"), "the x 12 " * 40
    with oracle.load(model) as loaded:

        def tokens(text):
            return oracle.tokenize(loaded, text.encode(), False)

        opening, closing = tokens("<|im_start|>the\nx<|im_end|>\n<|im_start|>"), tokens("<|im_end|>\n<think>\n\n")
        room = 40
        query, short = tokens(f"it's: {long}"), tokens("\nThe: x")
        cuts = {
            ("x?", long): tokens(f"it's: x?\nThe: {long}")[:room],
            (long, "x"): query[: room - len(short)] + short,
            (long, long): query[: room // 2] + tokens(f"\nThe: {long}")[: room // 2],
        }
        flags = "-c", len(opening) + room + len(closing), "--truncate", "--exact"
        for (first, second), kept in cuts.items():
            (ours,) = scores(model, *flags, query=first, documents=[second])
            assert ours == pytest.approx(oracle.score(loaded, opening + kept + closing), abs=1e-5)


def test_a_blank_line_is_no_document_but_keeps_its_index(reranker):
    ranked = decant("rerank", reranker("XLM-RoBERTa"), "-p", "x", input="a\n\n \t\nb\n\n").stdout.splitlines()
    assert {each["index"]: each["text"] for each in map(json.loads, ranked)} == {0: "a", 3: "b"}


@pytest.mark.parametrize("name", ["XLM-RoBERTa", "Qwen3", "two turns"])
def test_a_reranker_points_to_rerank(reranker, name):
    model = reranker(name)
    assert "use `decant rerank`" in refusal("run", model, "--raw", "-p", "x", status=3)
    assert "use `decant rerank`" in refusal("embed", model, "-p", "x", status=3)
    assert "use `decant rerank`" in refusal("embed", model, "-p", "x", "--pooling", "rank", status=2)
    assert json.loads(decant("inspect", model, "--json").stdout)["problems"] == []
    vector = embed(model, [1, 9, 2], "--pooling", "last", "--embd-normalize", -1)
    assert nmse(vector, oracle.embeddings(model, [1, 9, 2], "LAST")) <= 1e-5


TEMPLATE_KEY = "tokenizer.chat_template.rerank"


@pytest.mark.parametrize(
    ("name", "without", "keys", "cause"),
    [
        ("XLM-RoBERTa", "^cls.output", {}, "has no classifier (tensor cls.output.weight)"),
        ("Qwen3", "^cls", {}, "has no classifier (tensor cls.output.weight)"),
        ("Qwen3", "$^", {TEMPLATE_KEY: None}, "nothing would part a query from a document"),
        ("Qwen3", "$^", {TEMPLATE_KEY: "{document}{query}"}, "must have {query} and then {document}"),
        ("Qwen3", "$^", {TEMPLATE_KEY: "{query}{document}{query}"}, "twice"),
    ],
)
def test_what_cannot_rerank(tmp_path, name, without, keys, cause):
    model = rerankers.write(tmp_path / "model.gguf", replace(FAMILIES[name], without=without), keys)
    assert cause in decant("rerank", model, "-p", "x", input="x", status=3).stderr
    assert cause in refusal("convert", model, "-o", tmp_path / "out", "--pooling", "rank", status=3)


def test_wrong_use(tiny, reranker):
    assert "architecture 'llama' has no classifier" in decant("rerank", tiny, "-p", "x", input="x", status=3).stderr
    assert "usage: decant rerank" in decant("rerank", tiny, input="x", status=2).stderr
    unknown = "--override-kv", "bert.classifier.activation=str:relu"
    errors = decant("rerank", reranker("XLM-RoBERTa"), "-p", "x", *unknown, input="x", status=3).stderr
    assert "key bert.classifier.activation" in errors


# ---- Python and exports ----


def test_python(module, reranker):
    model = reranker("Qwen3")
    expected = oracle.scores(model, QUERY, DOCUMENTS)
    assert [index for index, _ in module.rerank(model, QUERY, DOCUMENTS, top_n=3)] == order_of(expected)[:3]
    with module.Reranker(model) as ranker:
        assert_close(ranker.score(QUERY, DOCUMENTS * 9), np.tile(expected, 9))
        assert ranker.rerank(QUERY, []) == []
        with pytest.raises(module.DecantError, match=r"document at index 1 has \d+ tokens.*the keyword truncate"):
            ranker.score(QUERY, ["x", "x " * 300])
        assert len(ranker.score(QUERY, ["x " * 300], truncate=True)) == 1
        with pytest.raises(TypeError):
            ranker.score(QUERY, "x")
    with pytest.raises(ValueError, match="closed"):
        ranker.score(QUERY, DOCUMENTS)
    with pytest.raises(module.DecantError, match=r"use decant\.Reranker"):
        module.Embedder(model)


@pytest.mark.parametrize("name", slow_except(["ModernBERT", "Qwen3"], ["ModernBERT"]))
def test_pipeline(module, reranker, name):
    model = reranker(name)
    pipeline = module.pipeline(model, top_n=len(DOCUMENTS))
    assert type(pipeline).__name__ == "TextRerankPipeline"
    theirs = [score for _, score in sorted(pipeline.rerank(QUERY, DOCUMENTS))]
    assert_close(theirs, as_in_genai(name, oracle.scores(model, QUERY, DOCUMENTS)))


def test_what_model_server_reads(tmp_path, reranker):
    """It encodes each text by itself, and frames the pair with the ids in config.json."""
    model = reranker("XLM-RoBERTa")
    done = decant("convert", model, "-o", tmp_path)
    assert "genai.TextRerankPipeline(" in done.stdout
    assert done.stderr == ""
    assert 'calculator: "RerankCalculatorOV"' in (tmp_path / "graph.pbtxt").read_text()
    config = json.loads((tmp_path / "config.json").read_text())
    bos, eos, sep = (config[f"{role}_token_id"] for role in ("bos", "eos", "sep"))
    query, *documents = stock_genai.call(stock_genai.bare_tokens, tmp_path, [QUERY, *DOCUMENTS])
    with oracle.load(model, vocabulary_only=True) as loaded:
        pairs = [oracle.pair_tokens(loaded, QUERY, document) for document in DOCUMENTS]
    assert [[bos, *query, eos, sep, *document, eos] for document in documents] == pairs

    assert "ovms" not in decant("convert", reranker("Qwen3"), "-o", tmp_path, "--force").stdout
    assert not (tmp_path / "graph.pbtxt").exists()


# ---- The server ----


@pytest.fixture(scope="module")
def server(reranker):
    with served(reranker("XLM-RoBERTa"), "-a", "ranker") as running:
        yield running


@pytest.mark.parametrize("path", [RERANK, "/v1/reranking", "/rerank", "/reranking", "/v2/rerank"])
def test_the_reply_of_jina_and_cohere(server, reranker, path):
    expected = oracle.scores(reranker("XLM-RoBERTa"), QUERY, DOCUMENTS)
    documents = [{"text": DOCUMENTS[0]}, *DOCUMENTS[1:]]
    body = {"model": "any", "query": QUERY, "documents": documents, "top_n": 3, "return_documents": True}
    status, reply = server.ask(path, body)
    assert (status, reply["model"], reply["object"]) == (200, "ranker", "list")
    assert reply["usage"]["total_tokens"] > 4 * len(DOCUMENTS)
    assert reply["results"] == [
        {
            "index": index,
            "relevance_score": pytest.approx(expected[index], abs=1e-3),
            "document": {"text": DOCUMENTS[index]},
        }
        for index in order_of(expected)[:3]
    ]


def test_the_reply_of_text_embeddings_inference(server):
    _, plain = server.ask(RERANK, {"query": QUERY, "documents": DOCUMENTS})
    _, reply = server.ask("/rerank", {"query": QUERY, "texts": DOCUMENTS, "return_text": True})
    results = plain["results"]
    assert reply == [
        {"index": r["index"], "score": r["relevance_score"], "text": DOCUMENTS[r["index"]]} for r in results
    ]
    assert server.ask("/rerank", {"query": QUERY, "texts": ["x " * 300], "truncate": True})[0] == 200


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        (RERANK, {"documents": ["x"]}, "query"),
        (RERANK, {"query": "x"}, "documents"),
        (RERANK, {"query": "x", "documents": []}, "documents"),
        (RERANK, {"query": "x", "documents": [{"image": "x"}]}, "must be a text"),
        (RERANK, {"query": "x", "documents": ["x"] * 2049}, "2048"),
        (RERANK, {"query": "x" * 5000, "documents": ["x"] * 2048}, "is read with each document"),
        (RERANK, {"query": "x", "documents": ["x"], "texts": ["x"]}, "give only one"),
        (RERANK, {"query": "x", "documents": ["x"], "top_n": -1}, "top_n"),
        (RERANK, {"query": "x", "documents": ["x", "x " * 300]}, "have them cut with --truncate"),
        (EMBEDDINGS, {"input": "x"}, "use /v1/rerank"),
        (CHAT, {"messages": []}, "use /v1/rerank"),
    ],
)
def test_a_bad_request(server, path, body, cause):
    status, reply = server.ask(path, body)
    assert status == 400
    assert cause in reply["error"]["message"]


def test_a_reranker_takes_an_adapter(tmp_path, reranker):
    """llama.cpp would ignore it in the classifier, and so runs the merged model."""
    model = reranker("ModernBERT")
    adapter = adapters.write(tmp_path / "adapter.gguf", model, rank=4)
    expected = oracle.scores(adapters.write_merged(tmp_path / "merged.gguf", model, adapter, 0.5), QUERY, DOCUMENTS)
    with served(model, "--lora-scaled", adapter, 0.5) as running:
        assert running.ask("/lora-adapters") == (200, [{"id": 0, "path": "adapter.gguf", "scale": 0.5}])
        _, reply = running.ask(RERANK, {"query": QUERY, "documents": DOCUMENTS})
    by_index = {result["index"]: result["relevance_score"] for result in reply["results"]}
    assert_close([by_index[index] for index in range(len(DOCUMENTS))], expected)


@pytest.mark.slow
def test_the_flag_overrules_the_files_pooling(tmp_path):
    model = rerankers.write(tmp_path / "model.gguf", FAMILIES["XLM-RoBERTa"], {"pooling_type": 2})
    body = {"query": "x", "documents": ["x " * 300]}
    with served(model) as embedding:
        assert "see --rerank" in embedding.ask(RERANK, body)[1]["error"]["message"]
    with served(model, "--embedding", "--reranking", "--pooling", "rank", "--truncate") as reranking:
        assert reranking.ask(RERANK, body)[0] == 200
