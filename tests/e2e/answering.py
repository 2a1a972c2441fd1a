"""decant_answer, fed by hand."""

import ctypes
import json
from contextlib import contextmanager
from ctypes import c_char_p, c_void_p

from library import AnswerOptions, api, checked

add_text, add_token, finish = api.answer_add_text, api.answer_add_token, api.answer_finish
finish.restype = c_void_p  # to be freed


class Answer:
    """Records each callback in `events`, as a kind and a value. They return `goes_on`."""

    def __init__(self, template, conversation, tokenizer=None, stops=()):
        self.events, self.goes_on = [], True
        self.options = AnswerOptions(
            size=ctypes.sizeof(AnswerOptions),
            stops=(c_char_p * len(stops))(*stops),
            stop_count=len(stops),
            on_thoughts=AnswerOptions.ON_TEXT(lambda user, text, length: self.note("thoughts", text[:length].decode())),
            on_text=AnswerOptions.ON_TEXT(lambda user, text, length: self.note("text", text[:length].decode())),
            on_tool_call=AnswerOptions.ON_CALL(lambda user, *call: self.note("call", [each.decode() for each in call])),
        )
        text = json.dumps(conversation).encode()
        self.handle = checked(api.answer_create, template, tokenizer, text, ctypes.byref(self.options))

    def note(self, kind, value):
        self.events.append((kind, value))
        return self.goes_on

    def streamed(self, kind):
        return [value for its, value in self.events if its == kind]

    def add(self, *pieces):
        """Each is a token, bytes or a string."""
        for piece in pieces:
            if isinstance(piece, int):
                checked(add_token, self.handle, piece)
            else:
                data = piece.encode() if isinstance(piece, str) else piece
                checked(add_text, self.handle, data, len(data))

    def finish(self):
        address = checked(finish, self.handle)
        message = json.loads(ctypes.string_at(address))
        api.free(address)
        return message


@contextmanager
def answering(*args, **options):
    answer = Answer(*args, **options)
    try:
        yield answer
    finally:
        api.answer_destroy(answer.handle)


def parse(template, conversation, pieces, tokenizer=None):
    """The message, after checking that the callbacks gave the same."""
    with answering(template, conversation, tokenizer) as answer:
        answer.add(*pieces)
        message = answer.finish()
    assert "".join(answer.streamed("text")) == (message["content"] or "")
    assert "".join(answer.streamed("thoughts")) == message.get("reasoning_content", "")
    assert answer.streamed("call") == [[call["id"], *call["function"].values()] for call in calls_of(message)]
    return message


def calls_of(message):
    return message.get("tool_calls", [])


def parts(message):
    """The thoughts, the text, and the name and arguments of each call."""
    functions = [call["function"] for call in calls_of(message)]
    calls = [(function["name"], json.loads(function["arguments"])) for function in functions]
    return message.get("reasoning_content", ""), message["content"] or "", calls


def bytes_of(text):
    return [bytes([byte]) for byte in text.encode()]
