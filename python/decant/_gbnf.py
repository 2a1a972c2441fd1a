"""GBNF as Lark, by llguidance's converter, with what that gets wrong respelled first."""

import re

from llguidance.gbnf_to_lark import gbnf_to_lark

from decant._native import DecantError

MAX_RULES = 500  # the converter's time grows with the square of their count

WORD = re.compile(r'"(?:\\.|[^"\\])*"?|\[(?:\\.|[^\]\\])*\]?|#.*|[\w-]+|\.|::=')
ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\.|[\x00-\x1f\x7f&~]")
ANY_CHARACTER = "[\\x00-\U0010ffff]"


def to_lark(gbnf: str) -> str:
    """The converter makes a terminal of each rule that is not recursive, but for the root. The lexer never gives back
    a terminal's last characters, so the root becomes a rule like the others, which is exact where it can be one."""
    if WORD.findall(gbnf).count("::=") > MAX_RULES:
        raise DecantError(f"it has over {MAX_RULES} rules; make it smaller", "unsupported")
    try:
        return gbnf_to_lark(WORD.sub(_respell, gbnf) + "\nroot ::= root-\n")
    except RecursionError:
        raise DecantError("its brackets nest too deeply; make it smaller", "unsupported") from None
    except Exception as error:  # the converter has no kind of its own for most
        raise DecantError(re.sub(r"\b(root|start)-", r"\1", str(error))[:300], "bad_argument") from None


def _respell(match: re.Match[str]) -> str:
    word = match[0]
    if word in ("root", "start"):  # Lark's root is called start
        return f"{word}-"
    if word == ".":
        return ANY_CHARACTER
    if word.startswith("#"):
        return ""
    return ESCAPE.sub(_respell_character, word)


def _respell_character(match: re.Match[str]) -> str:
    """Lark lacks some of GBNF's escapes, and in a class it takes && and ~~ for operators."""
    text = match[0]
    if len(text) > len("\\n"):
        code = int(text[2:], 16)
    elif len(text) == 1 or text[1] in "[]-":
        code = ord(text[-1])
    else:
        return text
    return f"\\x{code:02x}" if code < 0x80 else chr(code)
