"""From what the user typed to a model's file, and the settings that name and pin it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from ortsmith.base.addresses import redacted
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.files import existing_file
from ortsmith.base.keys import file_digest
from ortsmith.config.document import UNUSABLE
from ortsmith.config.models import ModelSettings
from ortsmith.models.origin.data_pin import data_digest
from ortsmith.models.origin.fetch import download_model, hub_files

HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@\S+)?")
HUB_PAGE = re.compile(r"https://(?:huggingface|hf)\.co/([\w.-]+/[\w.-]+)(?:/(?:blob|resolve)/([^/]+)/([^?#]+).*|/?)")
USUAL_FILES = ("model.onnx", "onnx/model.onnx")
SHOWN_FILES = 20


@dataclass(frozen=True)
class Origin:
    name: str
    """To suggest."""
    file: Path
    settings: dict[str, str]


def find_origin(typed: str, inside: str | None, project: Path, cache: Cache) -> Origin:
    """`inside` is a file of a Hugging Face repository. Paths in the settings are relative to `project`."""
    if UNUSABLE.search(typed):
        raise OrtsmithError(f"{os.fsencode(typed)!r} is not UTF-8, so a config cannot name it. Rename it.")
    if page := HUB_PAGE.fullmatch(typed):
        address = f"{page[1]}@{unquote(page[2])}" if page[2] else page[1]
        return _from_hub(address, inside or (page[3] and unquote(page[3])), cache)
    if HUB_NAME.fullmatch(typed) and not (_is_model_name(typed) or os.path.lexists(typed.partition("/")[0])):
        return _from_hub(typed, inside, cache)
    if inside:
        raise OrtsmithError(f"--path names a file in a Hugging Face repository, and {redacted(typed)} is none.")
    if "://" in typed:
        return _downloaded(_name_of(PurePosixPath(unquote(urlsplit(typed).path))), {"url": typed}, cache)
    path = local_path(typed)
    if path.is_dir():
        raise OrtsmithError(f"{path} is a folder. Name a model in it, or list it under `model_dirs` in the config.")
    digest = file_digest(existing_file(path, "MODEL"))
    return Origin(_name_of(PurePosixPath(path.absolute())), path, {"path": seen_from(project, path), "sha256": digest})


def local_path(typed: str) -> Path:
    """As a config would read it."""
    return ModelSettings(path=Path(typed)).path or Path(typed)


def seen_from(project: Path, path: Path) -> str:
    """A path that was typed in full stays so, unless it is in the project."""
    is_outside = path.is_absolute() and not path.is_relative_to(project.absolute())
    return (
        path if is_outside else Path(os.path.relpath(path.parent.resolve(), project.resolve()), path.name)
    ).as_posix()


def _is_model_name(typed: str) -> bool:
    return typed.lower().endswith((".onnx", ".ort"))


def _name_of(path: PurePosixPath) -> str:
    """Exporters call every model `model.onnx`, and its folder tells them apart."""
    return next((name for name in (path.stem, *reversed(path.parts[1:-1])) if name not in ("model", "onnx")), "model")


def _from_hub(address: str, inside: str | None, cache: Cache) -> Origin:
    repository = address.partition("@")[0]
    commit, names = hub_files(address)
    models = sorted(name for name in names if name.endswith(".onnx"))
    if not models:
        raise OrtsmithError(f"{address} on Hugging Face has no `.onnx` file. Export the model to ONNX first.")
    chosen = inside or next((name for name in USUAL_FILES if name in models), models[0] if len(models) == 1 else None)
    if chosen not in models:
        listed = "".join(f"\n  {name}" for name in models[:SHOWN_FILES])
        raise OrtsmithError(f"{address} on Hugging Face has these models. Name one with --path:{listed}")
    return _downloaded(repository.partition("/")[2], {"huggingface": f"{repository}@{commit}", "path": chosen}, cache)


def _downloaded(name: str, settings: dict[str, str], cache: Cache) -> Origin:
    file = download_model(ModelSettings.model_validate(settings), cache)
    pins = {"sha256": file_digest(file), "data_sha256": data_digest(file)}
    return Origin(name or "model", file, settings | {key: digest for key, digest in pins.items() if digest})
