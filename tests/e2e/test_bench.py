"""Which runs the benchmark makes, and which of them count. The runners are made up, so nothing is timed."""

from functools import partial

import pytest

from bench import report
from bench.rounds import DECODE, PREFILL, take_turns
from bench.runners import Trial
from bench.streams import LONG_PROMPT, PAUSE, READING, Stream, reading_figures, total_rate


def test_later_rounds_run_each_test_only_under_its_fastest_setting(tmp_path):
    rates = {"reads fast": (300, 20), "answers fast": (200, 40), "slow": (100, 10)}
    calls = []

    def run(setting, trial):
        calls.append((setting, trial.prompt, trial.generate))
        prefill, decode = rates[setting]
        return {PREFILL: prefill if trial.prompt else 0, DECODE: decode if trial.generate else 0}

    def peer(_):
        return {setting: partial(run, setting) for setting in rates}

    runs, failures = take_turns({"peer": peer}, Trial(tmp_path, tmp_path, threads=2, prompt=512, generate=64), 3)
    assert not failures
    assert calls == [(setting, 512, 64) for setting in rates] + [("reads fast", 512, 0), ("answers fast", 0, 64)] * 2
    assert report.best_rounds(runs, "peer", PREFILL) == [300] * 3
    assert report.best_rounds(runs, "peer", DECODE) == [40] * 3


def test_the_usual_setting_survives_an_unlucky_first_round(tmp_path):
    usual = iter([35, 42, 42])
    settings = {"usual": lambda _: {DECODE: next(usual)}, "other": lambda _: {DECODE: 39}}
    runs, _ = take_turns({"peer": lambda _: settings}, Trial(tmp_path, tmp_path, threads=2, prompt=0, generate=64), 3)
    assert report.median(runs, "peer", DECODE) == 42


def test_a_peer_that_cannot_load_a_file_is_asked_once_and_reported(tmp_path):
    calls = []

    def refuse(trial):
        calls.append(trial)
        raise ChildProcessError("unknown model architecture")

    runners = {"fork": lambda _: {"-fa 1": refuse, "-fa 0": refuse}, "Decant": lambda _: {"": lambda _: {PREFILL: 5}}}
    runs, failures = take_turns(runners, Trial(tmp_path, tmp_path, threads=2, prompt=512, generate=0), 3)
    assert len(calls) == 2
    assert report.best_rounds(runs, "Decant", PREFILL) == [5] * 3
    assert "fork -fa 1 cannot run it: unknown model architecture" in report.notes({"failures": failures})


def test_a_total_rate_counts_only_the_time_in_which_all_streams_run():
    early = Stream([0, 0.1, 0.2, 0.3, 1, 2, 3, 4])
    late = Stream([1, 2, 3, 4, 4.1, 4.2], tokens_per_event=1.5)
    assert total_rate([early, late]) == 2.5
    with pytest.raises(ChildProcessError, match="side by side"):
        total_rate([early, Stream([5, 6])])


def test_a_pause_is_that_of_any_one_stream_while_the_prompt_is_read():
    steady, halting = Stream([0, 9, 10, 11, 12, 13, 14, 15, 30]), Stream([9, 11, 12, 15])
    assert reading_figures([steady, halting], start=10, end=14) == {PAUSE: 3, READING: LONG_PROMPT / 4}
    with pytest.raises(ChildProcessError, match="did not last"):
        reading_figures([steady, Stream([9, 11])], start=10, end=14)
