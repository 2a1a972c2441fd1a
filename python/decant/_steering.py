"""What a mask for JSON rules out beyond its grammar, where no schema can say it. It knows nothing of the answer's
structure: what the mask allows tells enough. Each set of tokens is an int, with a bit for each."""

import re
from collections.abc import Callable, Sequence

# A model can be caught in a number, and no schema limits digits. llama.cpp's grammars allow 16 in a row.
MAX_SIGNIFICANT_DIGITS = 20  # with decimals, which to end only rounds
MAX_DIGITS = 100  # in any row, which is more than a number of 256 bits has
TAIL_BYTES = 128
DECIMALS = re.compile(rb"(\d+)\.(\d+)\Z")

Rule = Callable[[int], int]  # from the allowed tokens, to those to ban


def _has_enough_digits(tail: bytes) -> bool:
    if len(tail) >= MAX_DIGITS and tail[-MAX_DIGITS:].isdigit():
        return True
    number = DECIMALS.search(tail)
    return number is not None and len((number[1] + number[2]).lstrip(b"0")) >= MAX_SIGNIFICANT_DIGITS


class Steering:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        def tokens(pattern: bytes) -> int:
            matches = re.compile(pattern, re.DOTALL).fullmatch
            return int("".join("1" if matches(piece) else "0" for piece in reversed(pieces)), 2)

        self._quote = tokens(b'"')
        self._space = tokens(b" ")
        self._space_and_quote = tokens(b' "')
        self._from_digit = tokens(b"[0-9].*")

    def rules_after(self, tail: bytes) -> list[Rule]:
        """`tail` is the answer's last TAIL_BYTES. Most tokens need no rule."""
        rules: list[Rule] = []
        if _has_enough_digits(tail):
            rules.append(self._end_number)
        if tail.endswith((b":", b",")):
            rules.append(self._open_string)
        return rules

    def _end_number(self, allowed: int) -> int:
        """Where a quote may come, the digits are text."""
        return 0 if allowed & self._quote else self._from_digit

    def _open_string(self, allowed: int) -> int:
        """A model says a space alone when it wants a number. If a string must come instead, it then knows quotes only
        as ends, and starts the string with a token such as `",`."""
        opens_string = allowed & self._quote and allowed & self._space_and_quote
        return self._space if opens_string and not allowed & self._from_digit else 0
