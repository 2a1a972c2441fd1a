"""Models named hf:OWNER/REPO[:QUANT], through Hugging Face's own client.

The command runs this file as a script, so it imports nothing else of Decant.
"""

import json
import os
import queue
import re
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

DEFAULT_QUANTS = ("Q4_K_M", "Q8_0")

# The seconds that the hub gets to answer, where the cache could stand in for it and where it could not.
SHORT_WAIT, LONG_WAIT = 1.0, 30.0

GGUF_NAME = re.compile(r"(?P<stem>.+?)(-\d{5}-of-(?P<count>\d{5}))?\.gguf")
# Projectors and importance matrices. A model that was quantized with such a matrix may say so beside its type.
NO_MODEL = re.compile(r"(?i)mmproj|projector[^/]*$|(^|/)imatrix[^/]*$|(^|/)(?![^/]*q\d_)[^/]*imatrix[^/]*$")
PROJECTOR = re.compile(r"(?i)(mmproj|projector)[^/]*\.gguf$")
PROJECTOR_TYPES = ("Q8_0", "F16", "BF16", "F32")  # by preference
# Drafts for speculative decoding. In capitals, MTP is also in the names of whole models that have such layers.
DRAFT = re.compile(r"(mtp|(?i:eagle3|dflash|dspark))-[^/]*$")
DOUBTFUL = re.compile(r"(?i)(^|[-._/])(mtp|eagle3?|dflash|dspark|draft|imatrix)($|[-._/])")

Models = dict[str, list[str]]  # each model's files, by their common stem
Notice = Callable[[str], None]
Result = TypeVar("Result")


class HubError(OSError):
    """The model could not be chosen or downloaded."""


class UnreachableError(HubError):
    """The hub does not serve the model, and the cache lacks it."""


# ---- Choosing ----


def _models(files: Iterable[str]) -> Models:
    """Those that have all their shards. Of one that is there both whole and split, the whole file."""
    splits: dict[tuple[str, int], list[str]] = {}
    for file in sorted(files):
        found = GGUF_NAME.fullmatch(file)
        if found and not NO_MODEL.search(found["stem"]):
            splits.setdefault((found["stem"], int(found["count"] or 1)), []).append(file)
    models: Models = {}
    for (stem, count), shards in sorted(splits.items()):
        if len(shards) == count:
            models.setdefault(stem, shards)
    return models


def _stem(name: str) -> str:
    found = GGUF_NAME.fullmatch(name)
    return found["stem"] if found else name


def _main_stems(models: Models) -> list[str]:
    """Those that may be chosen without being named in full."""
    stems = [stem for stem in models if not DRAFT.search(stem)]
    return [stem for stem in stems if not DOUBTFUL.search(stem)] or stems


def _having_word(names: Iterable[str], word: str) -> list[str]:
    return [name for name in names if re.search(rf"(?i)(^|[-._/]){re.escape(word)}($|[-./])", name)]


def _choose(models: Models, quant: str | None) -> list[str]:
    if quant and _stem(quant) in models:
        return models[_stem(quant)]
    choices = _main_stems(models)
    stems: list[str] = []
    for word in [_stem(quant)] if quant else DEFAULT_QUANTS:
        stems = stems or _having_word(choices, word)
    if not stems and not quant:
        stems = choices
    if len(stems) == 1:
        return models[stems[0]]
    if not models:
        raise HubError("the repository has no GGUF model; name one that has, which often ends in -GGUF")
    if stems:
        problem = "several models fit"
    elif choices:
        problem = f"no model is {quant}"
    else:
        problem = "the repository has no GGUF model but drafts"
    raise HubError(f"{problem}; end the name with a colon and one of {', '.join(stems or choices or models)}")


def _words(name: str) -> set[str]:
    return set(re.split(r"[-/]", _stem(name).lower())) - {word.lower() for word in PROJECTOR_TYPES}


def _names_a_projector(named: str | None) -> bool:
    """What follows the repository may be the model's QUANT instead."""
    return bool(named and PROJECTOR.search(f"{_stem(named)}.gguf"))


def _choose_projector(files: list[str], named: str | None, model: str) -> str:
    """The one that is named, or else the best type of those whose names are most like the model's."""
    for file in files:
        if named and _stem(named) == _stem(file):
            return file
    if not files:
        raise HubError("the repository has no projector (mmproj), so its model takes no images")
    likeness = {file: len(_words(file) & _words(model)) for file in files}
    alike = [file for file in files if likeness[file] == max(likeness.values())]
    fitting: list[str] = []
    for word in PROJECTOR_TYPES:
        fitting = fitting or _having_word(alike, word)
    fitting = fitting or alike
    if len(fitting) == 1 and not _names_a_projector(named):
        return fitting[0]
    raise HubError(f"give the projector as hf:OWNER/REPO:FILE, where FILE is one of {', '.join(files)}")


# ---- What this machine holds ----


class _Cache:
    """A repository's part of the client's cache, and our record of it: its files when last listed, and the model that
    each QUANT has stood for. The cache alone cannot tell which of its files a name meant."""

    def __init__(self, repository: str) -> None:
        from huggingface_hub import constants

        name = "models--" + repository.replace("/", "--")
        self._record = Path(constants.HF_ASSETS_CACHE, "decant", f"{name}.json")
        self.listing, self.choices = self._read_record()
        self.models: Models = {}
        self.snapshots: dict[str, Path] = {}  # the folder of each model
        self.projectors: dict[str, Path] = {}
        for snapshot in self._snapshots_by_age(Path(constants.HF_HUB_CACHE, name)):
            files = [str(file.relative_to(snapshot)) for file in snapshot.rglob("*.gguf") if file.exists()]
            self.projectors |= {file: snapshot / file for file in filter(PROJECTOR.search, files)}
            found = _models(files)
            self.models |= found
            self.snapshots |= dict.fromkeys(found, snapshot)

    @staticmethod
    def _snapshots_by_age(folder: Path) -> list[Path]:
        """All count, since `main` moves on to a snapshot that holds only what was downloaded last."""
        main = None
        with suppress(OSError):
            main = (folder / "refs/main").read_text()
        return sorted(folder.glob("snapshots/*"), key=lambda path: (path.name == main, path.stat().st_mtime))

    def _read_record(self) -> tuple[list[str], dict[str, str]]:
        try:
            record = json.loads(self._record.read_text())
            return list(record["listing"]), dict(record["choices"])
        except (OSError, ValueError, KeyError, TypeError):
            return [], {}

    def remember(self, quant: str | None, stem: str) -> None:
        choices = self._read_record()[1] | {quant or "": stem}  # another process may have added to it
        with suppress(OSError):  # a cache that is read-only still serves
            self._record.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._record.parent) as folder:
                draft = Path(folder, "record")
                draft.write_text(json.dumps({"listing": self.listing, "choices": choices}))
                draft.replace(self._record)

    def stand_in(self, quant: str | None) -> str | None:
        """The cached model that the hub's listing would choose, as far as is known."""
        try:
            stem = _stem(_choose(_models(self.listing) | self.models, quant)[0])
        except HubError:
            return None
        return stem if stem in self.models else None

    def known_projectors(self) -> list[str]:
        return sorted({*filter(PROJECTOR.search, self.listing), *self.projectors})

    def path(self, stem: str) -> str:
        return str(self.snapshots[stem] / self.models[stem][0])


# ---- Asking the hub. The client's errors have no common base, and differ between its releases. ----


def _ask(question: Callable[[], Result], deadline: float) -> Result:
    """The client's own timeouts do not end an answer that drips, so a thread asks, and may be left behind."""
    answers = queue.SimpleQueue[Result | Exception]()

    def run() -> None:
        try:
            answers.put(question())
        except Exception as error:
            answers.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        answer = answers.get(timeout=max(deadline - time.monotonic(), 0))
    except queue.Empty:
        raise TimeoutError("the hub does not answer") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _unreachable(error: Exception, cache: _Cache) -> UnreachableError:
    reason = " ".join(str(error).split()) or type(error).__name__
    way_out = "check the name, the network and HF_TOKEN"
    if cache.models:
        way_out += f", or end the name with a colon and one of the cached {', '.join(cache.models)}"
    return UnreachableError(f"cannot download it; {way_out}. The client says: {reason}")


def _download(repository: str, files: list[str]) -> str:
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(repository, file) for file in files]
    return paths[0]


def _refresh(repository: str, cache: _Cache, stem: str, deadline: float, notice: Notice) -> str:
    """The path of a cached model, which is first downloaded again if the hub says in time that it has changed."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    def has_changed(file: str) -> bool:
        current = get_hf_file_metadata(hf_hub_url(repository, file), timeout=SHORT_WAIT)
        copy = cache.snapshots[stem] / file
        blob = copy.readlink().name if copy.is_symlink() else None
        return current.commit_hash != cache.snapshots[stem].name and current.etag != blob

    try:
        is_stale = _ask(lambda: any(map(has_changed, cache.models[stem])), deadline)
    except Exception:
        is_stale = False
    if is_stale:
        try:
            return _download(repository, cache.models[stem])
        except Exception:
            notice(f"the newer {stem} cannot be downloaded, so the cached one is used")
    return cache.path(stem)


def _choose_by_listing(cache: _Cache, quant: str | None, stand_in: str | None, notice: Notice) -> str:
    models, earlier = _models(cache.listing), cache.choices.get(quant or "")
    if earlier in models:
        return earlier
    try:
        stem = _stem(_choose(models, quant)[0])
    except HubError:
        if not stand_in:
            raise
        stem = stand_in
    if earlier:
        notice(f"{earlier} is gone from both the cache and the repository, so {stem} is used")
    return stem


def _fetch_model(repository: str, quant: str | None, notice: Notice) -> str:
    from huggingface_hub import list_repo_files

    cache, deadline = _Cache(repository), time.monotonic() + SHORT_WAIT
    earlier = cache.choices.get(quant or "")
    if earlier in cache.models:
        return _refresh(repository, cache, earlier, deadline, notice)

    stand_in = None if earlier else cache.stand_in(quant)
    try:
        cache.listing = _ask(lambda: list_repo_files(repository), deadline if stand_in else deadline + LONG_WAIT)
    except Exception as error:
        if not stand_in:
            raise _unreachable(error, cache) from error
        if not quant:
            notice(f"the hub gives no list of files, so the cached {stand_in} is used")
        cache.remember(quant, stand_in)
        return cache.path(stand_in)

    stem = _choose_by_listing(cache, quant, stand_in, notice)
    try:
        if stem in cache.models:
            path = _refresh(repository, cache, stem, deadline, notice)
        else:
            path = _download(repository, _models(cache.listing)[stem])
    except Exception as error:
        raise _unreachable(error, cache) from error
    cache.remember(quant, stem)
    return path


def _fetch_projector(repository: str, named: str | None, notice: Notice) -> str:
    from huggingface_hub import list_repo_files

    cache = _Cache(repository)
    known = [_stem(file) for file in cache.known_projectors()]
    if not known or (_names_a_projector(named) and _stem(named or "") not in known):
        try:
            cache.listing = _ask(lambda: list_repo_files(repository), time.monotonic() + LONG_WAIT)
        except Exception as error:
            raise _unreachable(error, cache) from error
    file = _choose_projector(cache.known_projectors(), named, cache.choices.get(named or "", ""))
    if file in cache.projectors:
        return str(cache.projectors[file])
    try:
        return _download(repository, [file])
    except Exception as error:
        raise _unreachable(error, cache) from error


# ---- Names ----


def is_remote(name: str | os.PathLike[str]) -> bool:
    return isinstance(name, str) and name.startswith("hf:")


def _split(name: str | os.PathLike[str]) -> tuple[str, str | None]:
    """The repository, and what follows it."""
    parts = re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?::(.+))?", str(name))
    if not parts:
        raise HubError("write it as hf:OWNER/REPO or hf:OWNER/REPO:QUANT")
    return parts[1], parts[2]


def _resolve(name: str | os.PathLike[str], fetch: Callable[[str, str | None, Notice], str], notice: Notice) -> str:
    if not is_remote(name):
        return os.path.expanduser(name)

    def about(text: object) -> str:
        return "".join(character if character.isprintable() else "?" for character in f"{name}: {text}")

    try:
        return fetch(*_split(name), lambda text: notice(about(text)))
    except ImportError:
        way_out = "install it, or set DECANT_PYTHON to another Python"
        raise HubError(about(f"{sys.executable} lacks the package huggingface_hub; {way_out}")) from None
    except HubError as error:
        raise type(error)(about(error)) from error.__cause__


def resolve(name: str | os.PathLike[str], notice: Notice = warnings.warn) -> str:
    """The path of a model. An hf: one is first downloaded, with all its shards, unless the cache has it."""
    return _resolve(name, _fetch_model, notice)


def resolve_projector(name: str | os.PathLike[str], notice: Notice = warnings.warn) -> str:
    """The same for a projector. An hf: name may be its model's."""
    return _resolve(name, _fetch_projector, notice)


def projector_beside(model: str | os.PathLike[str]) -> str | None:
    """For a model that has been resolved: the name of the projector in its repository, if there is one."""
    if not is_remote(model):
        return None
    repository, _ = _split(model)
    return str(model) if _Cache(repository).known_projectors() else None


if __name__ == "__main__":
    try:
        resolver = {"model": resolve, "projector": resolve_projector}[sys.argv[1]]
        resolved = resolver(sys.argv[2], lambda text: print(f"decant: {text}", file=sys.stderr))
        sys.stdout.buffer.write(os.fsencode(resolved))
    except HubError as failure:
        sys.exit(f"decant: {failure}")
    except KeyboardInterrupt:
        sys.exit(1)
