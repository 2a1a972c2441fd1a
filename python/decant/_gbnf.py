"""GBNF as Lark, by llguidance's converter, with what that gets wrong respelled first."""

import re

from llguidance.gbnf_to_lark import AlternativeNode, ASTNode, GrammarParser, RuleRefNode, resolve

from decant._native import DecantError
from decant._schema import MAX_OPTIONAL_PARTS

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
        rules = GrammarParser().parse(WORD.sub(_respell, gbnf) + "\nroot ::= root-\n")
        resolve(rules)
        lengths: dict[str, int] = {}
        longest = max(_length(rule, lengths) for rule in rules.values())
        lark = "\n".join(map(str, rules.values()))
    except RecursionError:
        raise DecantError("its rules or brackets nest too deeply; make it smaller", "unsupported") from None
    except Exception as error:  # the converter has no kind of its own for most
        raise DecantError(re.sub(r"\b(root|start)-", r"\1", str(error))[:300], "bad_argument") from None
    if longest > MAX_OPTIONAL_PARTS:
        raise DecantError(f"a rule stands for over {MAX_OPTIONAL_PARTS} items in a row; use {{N}}", "unsupported")
    return lark


def _length(node: ASTNode, lengths: dict[str, int]) -> int:
    """The most items in a row, once each terminal is put in for its name. `lengths` remembers those of rules."""
    if isinstance(node, RuleRefNode) and node.target and node.is_terminal():
        if node.name not in lengths:
            lengths[node.name] = _length(node.target, lengths)
        return lengths[node.name]
    parts = [_length(child, lengths) for child in node.children()]
    if not parts:
        return 1
    return max(parts) if isinstance(node, AlternativeNode) else sum(parts)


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
