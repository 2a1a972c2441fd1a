"""Images through the command, the server and the hub. Each must give what the Python module gives."""

import base64
import json
import runpy
import socket

import pytest
from mock_hub import MockHub
from serving import CHAT, ENVIRONMENT, served
from support import ROOT, decant, refusal, slow_except

from tools import projectors
from tools.pictures import drawn, saved

HUB = runpy.run_path(ROOT / "python/decant/hub.py")
WIDE, TALL = saved(drawn(210, 90)), saved(drawn(40, 150))
LETTERS = dict.fromkeys(range(ord("a") - ord("!"), ord("z") - ord("!")), 30)  # so that an answer is printable
PENALTY = 10  # so that it has each letter once, in an order that any change to the prompt shows in
FLAGS = [
    "--temp",
    0,
    "-n",
    12,
    "--presence-penalty",
    PENALTY,
    "--no-show-timings",
    *(f"--logit-bias={id}+{bias}" for id, bias in LETTERS.items()),
]


def user(text, *images):
    urls = ["data:image/png;base64," + base64.b64encode(image).decode() for image in images]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": "user", "content": [*parts, {"type": "text", "text": text}]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doors")
    (folder / "wide.png").write_bytes(WIDE)
    (folder / "so tall.png").write_bytes(TALL)
    (folder / "cut.png").write_bytes(WIDE[:100])
    return folder


@pytest.fixture(scope="module")
def pair(folder):
    return projectors.write(folder, "qwen3vl", True)


@pytest.fixture(scope="module")
def answer(module, pair):
    with module.Chat(pair.model, mmproj=pair.mmproj) as chat:
        settings = {"temperature": 0, "max_tokens": 12, "logit_bias": LETTERS, "presence_penalty": PENALTY}
        yield lambda *messages: chat.reply(messages, **settings).result.text


@pytest.fixture
def hub(tmp_path, pair):
    with MockHub(tmp_path / "hf") as server:
        files = {"m-Q4_K_M.gguf": pair.model.read_bytes(), "mmproj-m-F16.gguf": pair.mmproj.read_bytes()}
        server.repositories["me/m"] = files | {"mmproj-m-F32.gguf": b"other"}
        yield server


# ---- The command ----


def test_run_takes_images_in_their_order(folder, pair, answer):
    images = ["--image", folder / "wide.png", "--image", folder / "so tall.png"]
    done = decant("run", pair.model, "-mm", pair.mmproj, *images, "-p", "Hi", *FLAGS)
    assert done.stdout == answer(user("Hi", WIDE, TALL)) + "\n"
    assert len({answer(user("Hi", WIDE, TALL)), answer(user("Hi", TALL, WIDE)), answer(user("Hi"))}) == 3


@pytest.mark.parametrize("typed", ["so tall.png", "'so tall.png' ", r"so\ tall.png", '~/"so tall.png"'])
def test_chat_adds_an_image_to_the_next_message(folder, pair, answer, typed):
    lines = f"/image wide.png\n/clear\n/image {typed}\nHi\nMore\n/regen\n"
    environment = ENVIRONMENT | {"HOME": str(folder)}
    done = decant("chat", pair.model, "--mmproj", pair.mmproj, *FLAGS, input=lines, cwd=folder, env=environment)
    first = answer(user("Hi", TALL))
    second = answer(user("Hi", TALL), {"role": "assistant", "content": first}, user("More"))
    assert done.stdout.split() == [first, second, second]


def test_an_image_still_waits_after_another_answer_to_the_last_message(folder, pair, answer):
    lines = "Hi\n/image wide.png\n/regen\nLook\n"
    done = decant("chat", pair.model, "--mmproj", pair.mmproj, *FLAGS, input=lines, cwd=folder)
    first = answer(user("Hi"))
    opening = user("Hi"), {"role": "assistant", "content": first}
    assert done.stdout.split() == [first, first, answer(*opening, user("Look", WIDE))]
    assert answer(*opening, user("Look", WIDE)) != answer(*opening, user("Look"))


def test_the_command_refuses_by_name(folder, pair):
    run = ["run", pair.model, "-p", "Hi"]
    seeing = [*run, "--mmproj", pair.mmproj]
    (folder / "messages.json").write_text(json.dumps([user("Hi", WIDE)]))
    assert "give that file with --mmproj" in refusal(*run, "--image", folder / "wide.png", status=1)
    assert "absent.png: cannot open the image" in refusal(*seeing, "--image", folder / "absent.png", status=1)
    assert "cannot read the image" in refusal(*seeing, "--image", folder, status=1)
    assert "cut.png: " in refusal(*seeing, "--image", folder / "cut.png", status=1)
    assert "MiB" in refusal(*seeing, "--image", "/dev/zero", status=1)
    assert "--raw" in refusal(*seeing, "--image", folder / "wide.png", "--raw", status=2)
    assert "use --image" in refusal(*seeing, "--messages", folder / "messages.json", status=3)
    assert "text and images" in refusal(*seeing, "--audio", "a.wav", status=2)
    too_long = refusal(*seeing, "--image", folder / "wide.png", "-c", 32, "--no-show-timings", status=1)
    assert "do not fit a context of 32" in too_long


# ---- The server ----


def test_the_server_takes_data_urls(pair, answer):
    padded = WIDE + bytes(9 << 20)  # as a camera's file, it is beyond the limit of a body of text
    with served(pair.model, "--mmproj", pair.mmproj, *FLAGS) as server:
        create = server.client().chat.completions.create
        first = create(model="m", messages=[user("Hi", padded, TALL)])
        assert first.choices[0].message.content == answer(user("Hi", WIDE, TALL))
        again = create(model="m", messages=[user("Ho", padded, TALL)])
        assert again.usage.prompt_tokens_details.cached_tokens > first.usage.prompt_tokens - 20

        status, reply = server.ask(CHAT, {"messages": [user("Hi", WIDE, WIDE[:100])]})
        assert (status, reply["error"]["message"][:9]) == (400, "image 2: ")


def test_it_fetches_and_opens_no_image(folder, pair):
    image = folder / "wide.png"
    with served(pair.model, "--mmproj", pair.mmproj) as server, socket.create_server(("127.0.0.1", 0)) as trap:
        trap.setblocking(False)
        for url in str(image), image.as_uri(), f"http://127.0.0.1:{trap.getsockname()[1]}/x.png", None, {}:
            part = {"type": "image_url", "image_url": {"url": url}}
            status, reply = server.ask(CHAT, {"messages": [{"role": "user", "content": [part]}]})
            assert status == 400
            assert "fetches no URL and opens no file" in reply["error"]["message"]
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_bodies_share_a_limit_while_they_are_held(module, pair, monkeypatch):
    from decant.server import create_app, limits
    from fastapi.testclient import TestClient

    monkeypatch.setattr(limits, "ALL_BODIES_BYTES", 3 * len(WIDE))
    with TestClient(create_app(pair.model, mmproj=pair.mmproj), base_url="http://localhost") as client:
        bodies = [{"messages": [user("Hi", *[WIDE] * count)], "max_tokens": 1} for count in (2, 3, 2, 2)]
        assert [client.post(CHAT, json=body).status_code for body in bodies] == [200, 503, 200, 200]


# ---- The hub ----


def test_a_chat_fetches_the_projector_for_its_first_image(hub, folder, answer):
    decant("chat", "hf:me/m", *FLAGS, input="Hi\n", env=hub.environment)
    assert hub.downloads == ["m-Q4_K_M.gguf"]
    first = answer(user("Hi"))
    expected = [first, answer(user("Hi"), {"role": "assistant", "content": first}, user("Look", WIDE))]
    for hub.down in False, True:
        done = decant("chat", "hf:me/m", *FLAGS, input="Hi\n/image wide.png\nLook\n", cwd=folder, env=hub.environment)
        assert done.stdout.split() == expected
    assert hub.downloads == ["m-Q4_K_M.gguf", "mmproj-m-F16.gguf"]


def test_a_projector_that_is_named_need_not_be_the_one_in_the_cache(hub, pair):
    content = pair.mmproj.read_bytes()
    hub.repositories["me/other"] = {"mmproj-F16.gguf": content, "mmproj-BF16.gguf": content + bytes(32)}
    for file in hub.repositories["me/other"]:
        decant("run", pair.model, "--mmproj", f"hf:me/other:{file}", "-p", "Hi", *FLAGS, env=hub.environment)
    assert hub.downloads == ["mmproj-F16.gguf", "mmproj-BF16.gguf"]


def test_the_server_fetches_the_projector_for_its_first_image(hub, answer):
    body = {"messages": [user("Hi", WIDE)]}
    with served("hf:me/m", "--no-mmproj", env=hub.environment) as server:
        assert server.ask(CHAT, body)[0] == 400
    with served("hf:me/m", *FLAGS, env=hub.environment) as server:
        assert hub.downloads == ["m-Q4_K_M.gguf"]
        assert server.ask(CHAT, body)[1]["choices"][0]["message"]["content"] == answer(user("Hi", WIDE))


@pytest.mark.parametrize("flags", slow_except(["--attention paged", "--weights portable"], quick=["--attention paged"]))
def test_a_projector_that_nobody_named_gives_way_to_paging(hub, folder, flags):
    """OpenVINO cannot page a Gemma that takes images."""
    gemma = projectors.write(folder, "gemma3", True)
    hub.repositories["me/gemma"] = {"g-Q8_0.gguf": gemma.model.read_bytes(), "mmproj.gguf": gemma.mmproj.read_bytes()}
    with served("hf:me/gemma", *flags.split(), "--cache-limit", 8, *FLAGS, env=hub.environment) as server:
        assert server.ask(CHAT, {"messages": [user("Hi")]})[0] == 200
        assert "no projector" in server.ask(CHAT, {"messages": [user("Hi", WIDE)]})[1]["error"]["message"]


@pytest.mark.parametrize(
    ("stems", "named", "chosen"),
    [
        ("mmproj-F32 mmproj-BF16 mmproj-F16", "Q4_K_M", "mmproj-F16"),
        ("mmproj-m-2b-f16 mmproj-m-2b-Q8_0", None, "mmproj-m-2b-Q8_0"),
        ("mmproj-m-8b-Q8_0 mmproj-m-2b-f16", None, "mmproj-m-2b-f16"),
        ("mmproj-F32 mmproj-F16", "mmproj-F32.gguf", "mmproj-F32"),
        ("mmproj-model", None, "mmproj-model"),
        ("mmproj-F16", "mmproj-F32", "FILE is one of mmproj-F16.gguf"),
        ("mmproj-a-F16 mmproj-b-F16", None, "FILE is one of"),
        ("", None, "has no projector"),
    ],
)
def test_the_choice_of_a_projector(stems, named, chosen):
    files = [f"{stem}.gguf" for stem in stems.split()]
    if f"{chosen}.gguf" in files:
        assert HUB["_choose_projector"](files, named, "m-2b-Q4_K_M") == f"{chosen}.gguf"
    else:
        with pytest.raises(HUB["HubError"], match=chosen):
            HUB["_choose_projector"](files, named, "m-2b-Q4_K_M")
