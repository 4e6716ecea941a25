"""Settings that bring the user's own code into a build."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from ortsmith.config.settings import LocalPath, Settings


def _library_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name) or name.lower().startswith("onnxruntime"):
        raise ValueError("it is shipped as `lib<name>.so`: use letters, digits, `_` and `-`, and not `onnxruntime`")
    return name


def _cmake_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("write `NAME: value`, without `-D` or a type")
    return name


CMakeName = Annotated[str, AfterValidator(_cmake_name)]
LibraryName = Annotated[str, AfterValidator(_library_name)]


class CustomLibrary(Settings):
    """A library that exports `RegisterCustomOps`, shipped as `lib/lib<name>.so`. Give `source` or `prebuilt`."""

    source: LocalPath | None = None
    """A C or C++ file, or a folder of sources and headers, to compile for the converter and for each target."""
    prebuilt: dict[str, LocalPath] = {}
    """Finished libraries by target: one for `host`, which the converter loads, and one for each other target."""

    @model_validator(mode="before")
    @classmethod
    def _no_short_form(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError(f"say what it is: `{{source: {value}}}` or `{{prebuilt: {{host: {value}}}}}`")
        return value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.source) == bool(self.prebuilt):
            raise ValueError("give either `source` or `prebuilt`")
        return self
