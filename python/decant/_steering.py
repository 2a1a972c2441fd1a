"""What a mask for JSON rules out beyond its grammar, where no schema can say it. It knows nothing of the answer's
structure: what the mask allows tells enough. Each set of tokens is an int, with a bit for each."""

import re
from collections.abc import Callable, Sequence

MAX_DIGITS = 20
LOOP_BYTES = 512  # so many that repeat a cycle show that a model is caught
MAX_CYCLE_BYTES = 128
TAIL_BYTES = LOOP_BYTES + MAX_CYCLE_BYTES

Rule = Callable[[int], int]  # from the allowed tokens, to those to ban


class Steering:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        def tokens(pattern: bytes) -> int:
            matches = re.compile(pattern, re.DOTALL).fullmatch
            return int("".join("1" if matches(piece) else "0" for piece in reversed(pieces)), 2)

        self._quote = tokens(b'"')
        self._space = tokens(b" ")
        self._space_and_quote = tokens(b' "')
        self._line_break = tokens(b"\n")
        self._from_digit = tokens(b"[0-9].*")
        self._from_quote = tokens(b'".*')
        self._with_comma = tokens(b".*,.*")

    def rules_after(self, tail: bytes) -> list[Rule]:
        """`tail` is the answer's last TAIL_BYTES. Most tokens need no rule."""
        rules: list[Rule] = []
        if len(tail) >= MAX_DIGITS and tail[-MAX_DIGITS:].isdigit():
            rules.append(self._end_number)
        if tail.endswith((b":", b",")):
            rules.append(self._open_string)
        if tail.find(tail[-LOOP_BYTES:]) < len(tail) - LOOP_BYTES:
            has_quotes = b'"' in tail[-LOOP_BYTES:].replace(b'\\"', b"")
            rules.append(self._end_list if has_quotes else self._end_string_or_list)
        return rules

    def _end_number(self, allowed: int) -> int:
        """Where a quote may come, the digits are text."""
        return 0 if allowed & self._quote else self._from_digit

    def _open_string(self, allowed: int) -> int:
        """A model says a space alone when it wants a number. If a string must come instead, it then knows quotes only
        as ends, and starts the string with a token such as `",`."""
        opens_string = allowed & self._quote and allowed & self._space_and_quote
        return self._space if opens_string and not allowed & self._from_digit else 0

    def _end_list(self, allowed: int) -> int:
        """Where a line break may come, the text is free, and no JSON."""
        return 0 if allowed & self._line_break else self._with_comma

    def _end_string_or_list(self, allowed: int) -> int:
        is_in_string = allowed & self._quote and not allowed & self._line_break
        return ~self._from_quote if is_in_string else self._end_list(allowed)
