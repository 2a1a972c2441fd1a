"""Models named hf:OWNER/REPO[:QUANT], through Hugging Face's own client.

The command runs this file as a script, so it imports nothing else of Decant.
"""

import os
import re
import sys
from collections.abc import Iterable

DEFAULT_QUANTS = ("Q4_K_M", "Q8_0")


class HubError(OSError):
    """The model could not be chosen or downloaded."""


class UnreachableError(HubError):
    """The hub does not serve the model, and the cache lacks it."""


def _models(files: Iterable[str]) -> dict[str, list[str]]:
    """Each model's files, by their common stem. Projectors and importance matrices are no models."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        found = re.fullmatch(r"(.+?)(-\d{5}-of-\d{5})?\.gguf", file)
        if found and not re.search(r"mmproj|imatrix$", found[1], re.IGNORECASE):
            models.setdefault(found[1], []).append(file)
    return models


def _choose(models: dict[str, list[str]], quant: str | None) -> list[str]:
    if quant and quant.removesuffix(".gguf") in models:
        return models[quant.removesuffix(".gguf")]
    stems: list[str] = []
    for word in [quant] if quant else DEFAULT_QUANTS:
        stems = stems or [stem for stem in models if re.search(rf"(?i)(^|[-._/]){re.escape(word)}($|[-./])", stem)]
    if not stems and not quant:
        stems = list(models)
    if len(stems) == 1:
        return models[stems[0]]
    if not models:
        raise HubError("the repository has no GGUF model; name one that has, which often ends in -GGUF")
    problem = "several models fit" if stems else f"no model is {quant}"
    raise HubError(f"{problem}; end the name with a colon and one of {', '.join(stems or models)}")


def _cached_files(repository: str) -> list[str]:
    from huggingface_hub import errors, scan_cache_dir

    try:
        copies = [copy for copy in scan_cache_dir().repos if (copy.repo_type, copy.repo_id) == ("model", repository)]
    except errors.CacheNotFound:
        return []
    revisions = [revision for copy in copies for revision in copy.revisions if "main" in revision.refs]
    return [str(file.file_path.relative_to(each.snapshot_path)) for each in revisions for file in each.files]


def _unreachable(error: Exception) -> UnreachableError:
    reason = " ".join(str(error).split()) or type(error).__name__
    return UnreachableError(f"cannot download it; check the name, the network and HF_TOKEN. The client says: {reason}")


def _fetch(repository: str, quant: str | None) -> str:
    try:
        from huggingface_hub import hf_hub_download, list_repo_files
    except ImportError:
        raise HubError(
            f"{sys.executable} lacks the package huggingface_hub; install it, or set DECANT_PYTHON to another Python"
        ) from None

    # The client's errors have no common base, and differ between its releases.
    try:
        listing, offline = list_repo_files(repository), False
    except Exception as error:
        listing, offline = _cached_files(repository), True
        try:
            _choose(_models(listing), quant)
        except HubError:
            raise _unreachable(error) from error
    files = _choose(_models(listing), quant)
    try:
        paths = [hf_hub_download(repository, file, local_files_only=offline) for file in files]
    except Exception as error:
        raise _unreachable(error) from error
    return paths[0]


def resolve(name: str | os.PathLike[str]) -> str:
    """The path of a model. An hf: one is first downloaded, with all its shards, unless the cache has it."""
    if not isinstance(name, str) or not name.startswith("hf:"):
        return os.fspath(name)
    try:
        parts = re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?::(.+))?", name)
        if not parts:
            raise HubError("write it as hf:OWNER/REPO or hf:OWNER/REPO:QUANT")
        return _fetch(parts[1], parts[2])
    except HubError as error:
        printable = "".join(character if character.isprintable() else "?" for character in f"{name}: {error}")
        raise type(error)(printable) from error.__cause__


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(os.fsencode(resolve(sys.argv[1])))
    except HubError as failure:
        sys.exit(f"decant: {failure}")
    except KeyboardInterrupt:
        sys.exit(1)
