"""Tries grammars in a process of its own, which runs this file. llguidance's limits leave gaps: a schema of a few lines
can take it minutes or all memory, and without memory it aborts."""

import json
import resource
import sys

CPU_SECONDS = 2
MEMORY_BYTES = 256 << 20


def first_error(candidates: list[str]) -> tuple[int, str] | None:
    """Of the first that cannot start an answer, with its index."""
    from _lib import LLMatcher, LLParserLimits, LLTokenizer  # type: ignore[import-not-found]

    tokenizer = LLTokenizer("byte")
    for index, grammar in enumerate(candidates):
        matcher = LLMatcher(tokenizer, grammar, log_level=0, limits=LLParserLimits(verbose_errors=False))
        matcher.compute_bitmask()
        if matcher.is_error():
            return index, matcher.get_error()
    return None


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    sys.path.append(sys.argv[1])  # llguidance's folder, as its extension alone loads much faster than the package
    print(json.dumps(first_error(json.load(sys.stdin))))
