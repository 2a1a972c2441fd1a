"""The figures of a server, from the times at which its streams' tokens came."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

CLIENTS = 8
LONG_PROMPT = 4096

# The keys of the figures
ONE, EIGHT = "one_tps", "eight_tps"
PAUSE, READING = "pause_s", "reading_tps"  # while the long prompt is read beside the other clients' streams
TOGETHER_SECONDS = 0.003  # events that come within this of a first one were made before it was sent


@dataclass
class Stream:
    times: list[float] = field(default_factory=list)  # of its events
    tokens_per_event: float = 1  # more where a token was only a part of a character


def total_rate(streams: Sequence[Stream]) -> float:
    """In tokens a second, while all of them were running."""
    start = max(stream.times[0] for stream in streams)
    end = min(stream.times[-1] for stream in streams)
    if end <= start:
        raise ChildProcessError("the streams did not run side by side")
    rate = 0.0
    for stream in streams:
        times = [time for time in stream.times if start <= time <= end]
        later = sum(time > times[0] + TOGETHER_SECONDS for time in times)
        rate += stream.tokens_per_event * later / (times[-1] - times[0])
    return rate


def reading_figures(streams: Sequence[Stream], start: float, end: float) -> dict[str, float]:
    """Of a long prompt that was sent at `start`, and answered at `end`."""
    if any(stream.times[0] > start or stream.times[-1] < end for stream in streams):
        raise ChildProcessError("a stream did not last as long as the prompt")
    gaps = (gap for stream in streams for gap in itertools.pairwise(stream.times))
    pause = max(later - earlier for earlier, later in gaps if later > start and earlier < end)
    return {PAUSE: pause, READING: LONG_PROMPT / (end - start)}
