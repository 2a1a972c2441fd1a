"""The prompts of the published templates, against llama-server's."""

import pytest
import talkers
from jinja_cases import HISTORIES, WITHOUT_TOOLS, in_openai_form
from library import Refusal, render
from llama_server import server
from support import slow_except

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
CALLS = {name for name in HISTORIES if "call" in name}
WITH_TOOLS = CALLS | {"tools"}
TWO_CALLS = {"two calls"}
REMARK = {"call with a remark"}

# Where Decant refuses a history for which llama-server gives a prompt that lacks part of it.
REFUSED = {
    **dict.fromkeys(["GigaChat3-10B-A1.8B", "GigaChat3.1-10B-A1.8B", "openai-gpt-oss-120b"], TWO_CALLS),
    "ibm-granite-granite-3.3-2B-Instruct": CALLS,
    "MiroThinker": WITH_TOOLS,  # not for a loss: its macros read their caller's variables, which Jinja hides
}
# Where Decant's prompt keeps words that llama-server's lacks.
FULLER = {
    **dict.fromkeys(WITHOUT_TOOLS, WITH_TOOLS),
    **dict.fromkeys(["LFM2-8B-A1B", "LFM2.5-Instruct"], CALLS),
    "fireworks-ai-llama-3-firefunction-v2": WITH_TOOLS,
    "mistralai-Mistral-Nemo-Instruct-2407": REMARK | {"call with thoughts"},  # its system prompt, before a result
    "unsloth-mistral-Devstral-Small-2507": {"thoughts"},
    **dict.fromkeys(
        [
            "Cohere2MoE",
            "CohereForAI-c4ai-command-r7b-12-2024-tool_use",
            "Mistral-Small-3.2-24B-Instruct-2506",
            "NousResearch-Hermes-2-Pro-Llama-3-8B-tool_use",
            "NousResearch-Hermes-3-Llama-3.1-8B-tool_use",
            "llama-cpp-deepseek-r1",
            "meta-llama-Llama-3.1-8B-Instruct",
            "meta-llama-Llama-3.2-3B-Instruct",
            "meta-llama-Llama-3.3-70B-Instruct",
        ],
        REMARK,
    ),
}
# Where Decant prints as Transformers does, with which the model was trained.
AS_IN_TRANSFORMERS = {
    **dict.fromkeys(["Apriel-1.6-15b-Thinker-fixed", "unsloth-Apriel-1.5"], WITH_TOOLS),  # Python's quotes
    "meetkai-functionary-medium-v3.1": WITH_TOOLS,  # escapes after `safe`
    "google-gemma-4-31B-it-interleaved": CALLS,  # a result stays text, as in the later template
}


def our_prompt(source, history):
    try:
        return render(source, TOKENS | history).removeprefix("<s>")
    except Refusal:
        return None


def their_prompt(client, history):
    """The server mangles or drops a list of parts for some templates, and refuses a null for a list."""
    messages = [
        {key: value for key, value in stored.items() if value is not None} | {"content": plain["content"] or None}
        for plain, stored in zip(history["messages"], in_openai_form(history)["messages"], strict=True)
    ]
    return client.prompt(in_openai_form(history) | {"messages": messages})


@pytest.fixture(scope="module")
def paths(test_data):
    found = sorted((test_data / "templates").glob("*.jinja"))
    assert len(found) == 55
    return found


def test_openais_form_gives_the_prompt_of_the_plain_one(paths, subtests):
    for path in paths:
        with subtests.test(path.name):
            source = path.read_bytes().decode()
            for name, history in HISTORIES.items():
                plain = our_prompt(source, history)
                assert our_prompt(source, in_openai_form(history)) == plain, name
                assert plain or name in WITH_TOOLS, name


def check_against_the_server(client, path):
    source = path.read_bytes().decode()
    compared = 0
    for name, history in HISTORIES.items():
        ours, theirs = our_prompt(source, history), their_prompt(client, history)
        if theirs is None:
            continue
        theirs = theirs.removeprefix("<s>")
        if name in REFUSED.get(path.stem, ()):
            assert ours is None, name
        elif name in FULLER.get(path.stem, ()):
            assert len(ours) > len(theirs), name
        elif name in AS_IN_TRANSFORMERS.get(path.stem, ()):
            assert ours not in (None, theirs), name
        else:
            assert theirs in (ours, our_prompt(source, history)), name  # a template may print the date
            compared += 1
    assert compared >= 3


@pytest.mark.parametrize("share", slow_except(range(3), [0]))
def test_a_prompt_is_llama_servers(tmp_path, paths, llama_programs, subtests, share):
    program, model = llama_programs / "llama-server", talkers.write_babbler(tmp_path / "model.gguf")
    for path in paths[share::3]:
        with (
            subtests.test(path.name),
            server(program, tmp_path, ["-m", model, "--chat-template-file", path], {}) as client,
        ):
            check_against_the_server(client, path)
