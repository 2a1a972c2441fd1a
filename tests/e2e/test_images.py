"""Images in a prompt: each family's logits against llama.cpp's, SmolVLM's answers, and the cache."""

import base64
from functools import cache

import adapters
import numpy as np
import pytest
from support import log_softmax, nmse, slow_except

from tools import fixtures, mtmd_oracle, projectors, smolvlm
from tools.mtmd_oracle import MARKER
from tools.pictures import drawn, saved

BOUND = 1e-5
STEPS = 5
WIDE, SQUARE, TALL = (saved(drawn(*size)) for size in [(210, 90), (64, 64), (40, 150)])
OTHER_SQUARE = saved(drawn(64, 64).rotate(90))
PARTS = ["Is", "this", WIDE, "like", TALL, SQUARE, "or is it not?"]
GREEDY = {"temperature": 0, "max_tokens": STEPS}


def user(*parts):
    content = [{"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "image": p} for p in parts]
    return {"role": "user", "content": content}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Gives a family's model and its projector. A full model has windows, and Gemma 4's its inputs for each layer."""
    folder = tmp_path_factory.mktemp("images")

    @cache
    def write(family, full=True):
        model = projectors.write_model(folder / f"{family}-{full}.gguf", family, full)
        return model, projectors.write_projector(folder / f"mmproj-{family}-{full}.gguf", family, full)

    return write


def centred(rows):
    """Logits, as far as log-probabilities tell them."""
    rows = np.array(rows, np.float64)
    return rows - rows.mean(axis=1, keepdims=True)


def logprobs_of(result):
    return np.array([[top.logprob for top in sorted(each.top, key=lambda top: top.id)] for each in result.logprobs])


def ask(chat, messages, **settings):
    return chat.reply(messages, **GREEDY | {"top_logprobs": 1 << 20, "ignore_eos": True} | settings).result


def in_llama_cpp(model, mmproj, text, images):
    prompt = f"<|im_start|>user\n{text}<|im_end|>\n<|im_start|>assistant\n"
    with mtmd_oracle.load(model, mmproj) as projector:
        return projector.answer(prompt, images, STEPS)


def token_count(answer):
    return sum(len(chunk.embeddings) if isinstance(chunk, mtmd_oracle.Slice) else len(chunk) for chunk in answer.chunks)


def assert_agrees(result, answer, bound=BOUND):
    assert result.prompt_tokens == token_count(answer)
    assert [token.id for token in result.logprobs] == answer.tokens
    assert nmse(centred(logprobs_of(result)), centred(answer.logits)) <= bound


@pytest.fixture(scope="module")
def reference(files):
    text = f"Is\nthis{MARKER}like{MARKER}{MARKER}or is it not?"
    return cache(lambda family, full=True: in_llama_cpp(*files(family, full), text, [WIDE, TALL, SQUARE]))


# ---- Logits ----


@pytest.mark.parametrize("full", slow_except([True, False], quick=[True]), ids=["full", "lean"])
@pytest.mark.parametrize("family", projectors.FAMILIES)
def test_logits_are_llama_cpps(module, files, reference, family, full):
    model, mmproj = files(family, full)
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        assert_agrees(ask(chat, [user(*PARTS)]), reference(family, full))
    with module.Chat(model, mmproj=mmproj) as chat:  # whose cache is f16
        assert_agrees(ask(chat, [user(*PARTS)]), reference(family, full), bound=1e-4)


@pytest.mark.parametrize("options", [{"weights": "portable"}, {"attention": "sdpa"}], ids=str)
@pytest.mark.parametrize("family", slow_except(projectors.FAMILIES, quick=["qwen3vl", "gemma4"]))
def test_openvinos_attentions_take_images(module, files, reference, family, options):
    model, mmproj = files(family)
    with module.Chat(model, mmproj=mmproj, exact=True, **options) as chat:
        assert_agrees(ask(chat, [user(*PARTS)]), reference(family))


@pytest.mark.parametrize("family", ["gemma4", "qwen3vl"])
def test_an_image_may_be_longer_than_a_step(module, files, tmp_path, family):
    model, _ = files(family)
    mmproj = projectors.write_projector(tmp_path / "mmproj.gguf", family, True, {"image_max_pixels": 1 << 20})
    image = saved(drawn(480, 320))
    answer = in_llama_cpp(model, mmproj, f"{MARKER}Well?", [image])
    assert token_count(answer) > 600
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        assert_agrees(ask(chat, [user(image, "Well?")]), answer)


@pytest.mark.slow
def test_a_gemma4_as_wide_as_e2b_reads_images_causally(module, tmp_path):
    model = projectors.write_model(tmp_path / "model.gguf", "gemma4", False, {"embedding_length": 1536})
    mmproj = projectors.write_projector(tmp_path / "mmproj.gguf", "gemma4", True, {"projection_dim": 1536})
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        assert_agrees(ask(chat, [user(SQUARE, "Well?")]), in_llama_cpp(model, mmproj, f"{MARKER}Well?", [SQUARE]))


def test_text_is_the_same_beside_a_projector(module, files):
    model, mmproj = files("qwen3vl")
    with module.Chat(model, exact=True) as plain, module.Chat(model, mmproj=mmproj, exact=True) as seeing:
        text = f"{MARKER} <|vision_start|> <__image_0_0>"
        assert nmse(logprobs_of(ask(seeing, text)), logprobs_of(ask(plain, text))) <= 1e-12


# ---- The cache, batches and sampling ----


@pytest.mark.parametrize("family", ["qwen35", "gemma3"])
def test_an_image_in_the_history_is_read_once(module, files, family):
    model, mmproj = files(family)
    opening = [user(SQUARE, "What is it?"), {"role": "assistant", "content": "A square."}]
    later = [*opening, user("And this?", WIDE)]
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        at_once = ask(chat, later)
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        first = ask(chat, opening[:1])
        second = ask(chat, later)
        assert second.cached_tokens >= first.prompt_tokens - 16
        assert nmse(centred(logprobs_of(second)), centred(logprobs_of(at_once))) <= 1e-9

        other = ask(chat, [user(OTHER_SQUARE, "What is it?")])
        assert other.prompt_tokens == first.prompt_tokens
        assert other.cached_tokens <= len("<user\n<") + 1
        assert nmse(centred(logprobs_of(other))[:1], centred(logprobs_of(first))[:1]) > BOUND


@pytest.mark.parametrize("family", ["qwen3vl", "gemma3"])
def test_images_and_text_share_a_batch(module, files, family):
    model, mmproj = files(family)
    conversations = [[user(*PARTS)], "Only text, but a good deal of it. " * 9, [user(TALL, "a")], [user("b", SQUARE)]]
    with module.Chat(model, mmproj=mmproj, exact=True, parallel=1) as chat:
        alone = [ask(chat, each) for each in conversations]
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        together = chat.batch(conversations, **GREEDY, top_logprobs=1 << 20, ignore_eos=True)
    for one, other in zip(alone, together, strict=True):
        assert nmse(centred(logprobs_of(one)), centred(logprobs_of(other))) <= 1e-9


def test_drafts_and_penalties_pass_over_an_image(module, files):
    """The prompt has each letter right before an image, so a draft from it would run into one."""
    model, mmproj = files("qwen3vl")
    messages = [user(*(part for letter in "abcdefgh" for part in (letter, SQUARE)))]
    settings = {"max_tokens": 40, "repeat_penalty": 1.1, "repeat_last_n": -1}
    settings["logit_bias"] = dict.fromkeys(module.tokenize(model, "abcdefgh", add_bos=False), 50)
    texts = set()
    for options in {"spec_type": "none"}, {}, {"draft_model": model}:
        with module.Chat(model, mmproj=mmproj, **options) as chat:
            texts.add(ask(chat, messages, **settings).text)
    (text,) = texts
    assert len(text) == 40


def test_a_model_that_drafts_with_its_mtp_layer_takes_images(module, files, tmp_path):
    keys = projectors.vocabulary(projectors.QWEN_MARKERS) | {"context_length": 4096}
    model = fixtures.write_with_mtp(tmp_path / "model.gguf", "qwen35", False, keys)
    _, mmproj = files("qwen35")
    with module.Chat(model, mmproj=mmproj, exact=True, spec_type="mtp") as chat:
        seen, _ = chat.batch([[user(WIDE, "Well?")], "Well?"], **GREEDY, top_logprobs=1 << 20)
    assert_agrees(seen, in_llama_cpp(model, mmproj, f"{MARKER}Well?", [WIDE]))


@pytest.mark.parametrize("family", slow_except(["qwen3vl", "gemma3"], quick=["gemma3"]))
def test_an_adapter_acts_on_an_images_rows(module, files, tmp_path, family):
    model, mmproj = files(family, False)
    adapter = adapters.write(tmp_path / "adapter.gguf", model, only=r"(attn_\w+|ffn_up|token_embd)\.weight")
    merged = adapters.write_merged(tmp_path / "merged.gguf", model, adapter, 1)
    with module.Chat(model, mmproj=mmproj, exact=True, lora=adapter) as chat:
        for scale, twin in (1, merged), (0, model):
            result = ask(chat, [user(SQUARE, "Well?")], lora_scales=[scale], ignore_eos=False)
            assert_agrees(result, in_llama_cpp(twin, mmproj, f"{MARKER}Well?", [SQUARE]))


# ---- Parts of a message ----


def test_every_form_of_a_part_gives_one_image(module, files, tmp_path):
    model, mmproj = files("pixtral")
    (tmp_path / "wide.png").write_bytes(WIDE)
    url = "data:image/png;base64," + base64.b64encode(WIDE).decode()
    forms = [
        {"type": "image", "image": tmp_path / "wide.png"},
        {"type": "image", "image": url},
        {"type": "image_url", "image_url": {"url": url, "detail": "auto"}},
        {"type": "image_url", "image_url": "data:;base64," + base64.encodebytes(WIDE).decode()},
        {
            "type": "input_image",
            "image_url": "DATA:image/jpeg;base64," + base64.urlsafe_b64encode(WIDE).decode().rstrip("="),
        },
    ]
    with module.Chat(model, mmproj=mmproj) as chat:
        first = ask(chat, [user(WIDE)])
        for part in forms:
            for content in [part], part:
                assert ask(chat, [{"role": "user", "content": content}]).cached_tokens == first.prompt_tokens - 1


def test_what_cannot_be_seen_is_refused(module, files, tmp_path):
    model, mmproj = files("pixtral")
    (tmp_path / "wide.png").write_bytes(WIDE)
    with module.Chat(model) as chat, pytest.raises(module.DecantError, match=r"no projector.*the keyword mmproj"):
        ask(chat, [user(WIDE)])
    with module.Chat(model, mmproj=mmproj, context_length=64) as chat:
        for parts, cause in [
            ([{"type": "image", "image": str(tmp_path / "wide.png")}], "image 1: .*opens no file"),
            ([{"type": "image_url", "image_url": "data:image/png;base64,A"}], "image 1: .*base64"),
            (user(SQUARE, WIDE[:-40])["content"], "image 2: .*PNG"),
            (user(*[WIDE] * 99)["content"], r"up to image \d, has \d+ tokens, which do not fit a context of 64"),
            ([{"type": "input_audio", "input_audio": {}}], "type 'input_audio' is not supported"),
        ]:
            with pytest.raises(module.DecantError, match=cause):
                ask(chat, [{"role": "user", "content": parts}])
    cutting = "{% for message in messages %}{{ message.content[-20:] }}{% endfor %}"
    with module.Chat(model, cutting, mmproj=mmproj) as chat, pytest.raises(module.DecantError, match="lose an image"):
        ask(chat, [user(SQUARE, "Hi")])


def test_an_image_that_comes_twice_must_be_kept_twice(module, files):
    model, mmproj = files("pixtral")
    shortening = "{% for m in messages %}{{ m.content[-20:] if m.role == 'assistant' else m.content }}{% endfor %}"
    messages = [user(SQUARE, "Hi"), user(SQUARE, "This?") | {"role": "assistant"}, user("Yes")]
    with module.Chat(model, shortening, mmproj=mmproj) as chat, pytest.raises(module.DecantError, match="lose an"):
        ask(chat, messages)


# ---- SmolVLM ----

PICTURES = {
    "square": [drawn(400, 400)],
    "wide": [drawn(900, 300)],
    "tiny": [drawn(9, 7)],
    "grey": [drawn(300, 300, "L")],
    "transparent": [drawn(300, 300, "RGBA")],
    "two": [drawn(400, 400), drawn(200, 500)],
}


def assert_same_answer(module, mmproj, name):
    images = [saved(picture) for picture in PICTURES[name]]
    model, question = smolvlm.model("F32"), "Describe what you see."
    prompt = f"<|im_start|>User: {MARKER * len(images)}{question}<end_of_utterance>\nAssistant:"
    with module.Chat(model, mmproj=mmproj, exact=True) as chat:
        result = chat.reply([user(*images, question)], temperature=0, max_tokens=24, logprobs=True).result
    with mtmd_oracle.load(model, mmproj) as projector:
        answer = projector.answer(prompt, images, len(result.logprobs), add_special=False)
    assert result.prompt_tokens == token_count(answer)
    assert len(result.logprobs) >= 4
    assert [token.id for token in result.logprobs] == answer.tokens
    theirs = log_softmax(np.array(answer.logits)).max(axis=1)
    np.testing.assert_allclose([token.logprob for token in result.logprobs], theirs, atol=0.02)


@pytest.mark.parametrize("name", slow_except(PICTURES, quick=["square"]))
def test_smolvlm_gives_llama_cpps_answer(module, name):
    assert_same_answer(module, smolvlm.mmproj("F32", smolvlm.ONE_TILE), name)


@pytest.mark.slow
def test_so_it_does_with_the_published_count_of_tiles(module):
    assert_same_answer(module, smolvlm.mmproj("F32"), "wide")
