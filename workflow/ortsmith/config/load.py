"""From YAML files to a checked `Config`."""

import functools
import json
import os
import re
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.document import Document, Location, parse_document, read_document
from ortsmith.config.schema import Config
from ortsmith.config.settings import Settings
from ortsmith.config.verdicts import VARIABLE

DEFAULT_CONFIG = Path("config/config.yaml")
SHOWN_PROBLEMS = 10
SIZE_EXPECTED = "expected a size such as `900 kB`, not `{}`."


@dataclass(frozen=True)
class LoadedConfig:
    config: Config
    document: Document

    def where(self, *location: str | int) -> str:
        return self.document.where(location)


def load_config(paths: Sequence[Path] = (DEFAULT_CONFIG,), overrides: Mapping[str, object] = {}) -> LoadedConfig:
    """Later files, and then `overrides`, replace whole top-level settings."""
    documents = [read_document(path) for path in paths]
    if overrides:
        text = json.dumps(overrides, default=str, ensure_ascii=False)
        documents.append(Document(parse_document(text, "config").values, {(): "config"}))
    document = functools.reduce(Document.overridden_by, documents)
    if "lowest_verdict" not in document.values and (verdict := os.environ.get(VARIABLE)):
        document = document.overridden_by(Document({"lowest_verdict": verdict}, {("lowest_verdict",): VARIABLE}))
    _check_size_text(document)
    try:
        return LoadedConfig(Config.model_validate(document.values), document)
    except ValidationError as error:
        problems = dict(_describe(problem) for problem in error.errors())
        lines = [f"{document.where(location)}: {text}" for location, text in problems.items()]
        raise OrtsmithError("\n".join(lines[:SHOWN_PROBLEMS])) from error


def _check_size_text(document: Document) -> None:
    """pydantic stops reading a size at the first odd character, so it takes `1,200 kB` for one byte."""
    build = document.values.get("build")
    size = build.get("max_size") if isinstance(build, dict) else None
    if size is not None and not re.fullmatch(r"\d{1,15}(\.\d+)?\s*[A-Za-z]*", str(size)):
        raise OrtsmithError(f"{document.where(('build', 'max_size'))}: {SIZE_EXPECTED.format(size)}")


def _describe(problem: ErrorDetails) -> tuple[Location, str]:
    location, given = problem["loc"], problem["input"]
    if location[-1] == "[key]":
        location = location[:-1]
    if location[0] == "build" and len(location) == 3 and location[-1] in ("bool", "literal['auto']"):
        return location[:-1], f"expected true, false or auto, not `{given}`."  # one branch of a `Switch`
    match problem["type"]:
        case "extra_forbidden" if location == ("optimize",):
            return location, "belongs to a model. Move it below that model's name."
        case "extra_forbidden":
            names = _names_at(location[:-1])
            hint = did_you_mean(str(location[-1]), names) or (f" Known here: {', '.join(names)}." if names else "")
            return location, f"unknown setting.{hint}"
        case "literal_error":
            expected = problem["ctx"]["expected"]
            hint = did_you_mean(str(given), re.findall("'(.*?)'", expected))
            return location, f"expected {expected}, not `{given}`.{hint}"
        case "string_pattern_mismatch" if location == ("onnxruntime",):
            return location, f"expected a full version such as 1.21.0, not `{given}`."
        case "string_pattern_mismatch" if digits := re.search(r"a-f\]\{(\d+)", problem["ctx"]["pattern"]):
            return location, f"expected {digits[1]} lowercase hexadecimal digits, not `{given}`."
        case "bool_parsing" | "bool_type":
            return location, f"expected true or false, not `{given}`."
        case "byte_size" | "byte_size_unit":
            return location, SIZE_EXPECTED.format(given)
        case "model_type" if location[0] == "models" and len(location) == 2:
            return location, "expected a path, or settings such as `path:` below it."
        case "path_type":
            return location, "expected one path."
        case "missing":
            return location, "is missing, and has no default."
        case "tuple_type":
            return location, "expected a list, such as `[a, b]`."
        case "dict_type" | "model_type":
            return location, "expected `name: value` lines below it."
        case "too_short":
            return location, "has no valid entry." if given else "expected at least one entry."
        case _:
            return location, problem["msg"].removeprefix("Value error, ") + "."


def _names_at(location: Location) -> list[str]:
    kinds: list[object] = [Config]
    for part in location:
        kinds = [choice for kind in kinds for choice in _choices(_below(kind, part))]
    return [name for kind in kinds for name in _fields(kind)]


def _fields(kind: object) -> dict[str, FieldInfo]:
    return kind.model_fields if isinstance(kind, type) and issubclass(kind, Settings) else {}


def _below(kind: object, part: str | int) -> object:
    """The type of an entry, or of a setting."""
    if (container := typing.get_origin(kind)) in (dict, tuple):
        return typing.get_args(kind)[1 if container is dict else 0]
    field = _fields(kind).get(str(part))
    return field and field.annotation


def _choices(annotation: object) -> list[object]:
    if typing.get_origin(annotation) in (typing.Annotated, typing.Union, types.UnionType):
        return [choice for argument in typing.get_args(annotation) for choice in _choices(argument)]
    return [annotation]
