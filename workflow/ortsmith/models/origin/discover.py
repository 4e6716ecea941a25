"""Finding the models a config names, and the files each depends on, without importing onnx."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.base.files import existing, existing_file
from ortsmith.base.keys import file_digest, files_below, key_of
from ortsmith.config.document import UNUSABLE
from ortsmith.config.load import LoadedConfig
from ortsmith.config.models import ModelSettings
from ortsmith.models.origin.external import external_files

MAX_SLUG_BYTES = 150
LITTER = ("__macosx", "thumbs.db", "desktop.ini")


def named_models(loaded: LoadedConfig, results: Path) -> Iterator[tuple[str, str, ModelSettings]]:
    """Each model's name, place in the config and settings."""
    models = loaded.config.models
    for name, settings in models.items():
        yield name, loaded.where("models", name), settings.model_copy(update={"variants": {}})
        for variant in settings.variants:
            yield (
                variant_name(name, variant),
                loaded.where("models", name, "variants", variant),
                settings.variant(variant),
            )
    # A file that has an entry of its own, or lies under two of the folders, is still one model.
    seen = {_identity(model.path) for model in models.values() if model.path and not model.is_remote}
    for number, folder in enumerate(loaded.config.model_dirs):
        where = loaded.where("model_dirs", number)
        found = onnx_files(existing(folder, where), [results]) if not folder.is_file() else []
        if not found:
            raise OrtsmithError(f"{where}: {folder} is not a folder with .onnx files in it.")
        for path in found:
            if UNUSABLE.search(str(path)):
                raise OrtsmithError(f"{where}: the name of {os.fsencode(path)!r} is not UTF-8. Rename it.")
            if _identity(path) not in seen:
                seen.add(_identity(path))
                yield path.relative_to(folder).with_suffix("").as_posix(), str(path), ModelSettings(path=path)


def variant_name(model: str, variant: str) -> str:
    return f"{model}.{variant}"


def _identity(path: Path) -> tuple[str, str]:
    """A link to a file counts as a model of its own, since its name is what gets shipped."""
    return os.path.realpath(path.parent), path.name


def onnx_files(root: Path, skipped: Iterable[Path] = ()) -> list[Path]:
    """Each folder is searched once, and links come last, so that a folder keeps its own name."""
    searched, found, waiting = set(map(os.path.realpath, skipped)) - {os.path.realpath(root)}, [], deque([root])
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in searched:
            continue
        searched.add(real)
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):  # macOS's `._m.onnx`, `.git`, `.venv`
                continue
            if path.is_dir():
                (waiting.appendleft if path.is_symlink() else waiting.append)(path)
            elif path.suffix.lower() == ".onnx":
                found.append(path)
    return sorted(found)


def slug_of(name: str) -> str:
    composed = unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter
    slug = re.sub(r"[^\w.-]|^[.-]|^$", "_", composed.replace("/", "__"))
    return slug if len(slug.encode()) <= MAX_SLUG_BYTES else f"{slug[:30]}_{key_of(name)}"


def sample_files(folder: Path) -> list[Path]:
    """Without what file managers and editors leave behind, which differs between checkouts."""
    return [
        path
        for path in files_below(folder)
        if not any(part.startswith(".") or part.lower() in LITTER for part in path.relative_to(folder).parts)
    ]


def samples_digest(samples: Path, where: str) -> str:
    if not existing(samples, f"{where}.samples").is_dir():
        return key_of(file_digest(samples))
    return key_of({path.relative_to(samples).as_posix(): file_digest(path) for path in sample_files(samples)})


def refuse_changed(settings: ModelSettings, where: str, planned: Mapping[str, str]) -> None:
    if not input_digests(settings, where).items() <= planned.items():
        raise changed_during_run(where)


def input_digests(settings: ModelSettings, where: str) -> dict[str, str]:
    digests = {}
    if settings.path and not settings.is_remote:
        digests["model"] = file_digest(existing_file(settings.path, where))
        data = [settings.path.parent / name for name in external_files(settings.path)]
        digests["external data"] = key_of([file_digest(path) if os.path.isfile(path) else None for path in data])  # noqa: PTH113
    if settings.samples:
        digests["samples"] = samples_digest(settings.samples, where)
    for name, scenario in settings.scenarios.items():
        if scenario.samples:
            digests[f"samples of {name}"] = samples_digest(scenario.samples, f"{where}.scenarios.{name}")
    for setting, path in settings.read_files.items():
        digests[setting] = file_digest(existing_file(path, f"{where}.{setting}"))
    return digests
