"""Models as C arrays."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.formats.finders import Linking
from ortsmith.formats.format import Format
from ortsmith.plan.plan import PlannedModel
from ortsmith.plan.results import Draft
from ortsmith.plan.shipment import Shipment

HEADER = "onnxruntime_models.h"
BYTES_PER_LINE = 1024
ALIGNMENT = 64
"""Enough for any kernel, when a session reads the weights in place."""

# A string compiles many times faster than a list of numbers, in a fraction of the memory.
# Three digits end an escape whatever follows, and `?` could start a trigraph.
_SPELLINGS = [chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in range(256)]


_MODEL = """\
add_library(onnxruntime::model_{name} INTERFACE IMPORTED)
set_target_properties(onnxruntime::model_{name} PROPERTIES
  INTERFACE_SOURCES "${{_onnxruntime}}/models/{name}.c"
  INTERFACE_INCLUDE_DIRECTORIES "${{_onnxruntime}}/include")
"""
_ENABLE_C = """\
# A C++ project would silently leave out the models' sources.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()
"""


class Arrays(Format):
    name = "arrays"

    def is_asked(self, config: Config) -> bool:
        return config.build.embed_models

    def check(self, loaded: LoadedConfig, models: Collection[PlannedModel]) -> None:
        embedded: dict[str, PlannedModel] = {}
        for model in models if self.is_asked(loaded.config) else ():
            name = array_name(model.slug)
            if (other := embedded.setdefault(name, model)) is not model:
                raise OrtsmithError(
                    f"{model.where}: this model and {other.name} would both be `{name}` in C. Rename one of them."
                )

    def ship(self, shipment: Shipment, draft: Draft) -> None:
        shipped, slugs = shipment.shipped, shipment.plan.models
        draft.write_text(shipped.folder / "include" / HEADER, header(map(array_name, slugs)))
        for slug in slugs:
            model, name = draft.at(shipped.model(slug)), array_name(slug)
            write_array(name, model, model.with_name(f"{name}.c"))

    def linking(self, shipment: Shipment) -> Linking:
        models = (_MODEL.format(name=array_name(slug)) for slug in shipment.plan.models)
        return Linking(self.name, "\n".join([_ENABLE_C, *models]))


def header(names: Iterable[str]) -> str:
    declarations = "".join(
        f"extern const unsigned char onnxruntime_model_{name}[];\nextern const size_t onnxruntime_size_of_{name};\n"
        for name in names
    )
    return (
        "/* The .ort models, for CreateSessionFromArray. Compile models/<name>.c for each one that you use. */\n"
        "#pragma once\n#include <stddef.h>\n\n"
        f'#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n'
    )


def write_array(name: str, model: Path, source: Path) -> None:
    with files.atomic_path(source) as scratch, scratch.open("w", encoding="ascii") as text, model.open("rb") as data:
        text.write(f'#include "{HEADER}"\n\n#pragma GCC diagnostic ignored "-Woverlength-strings"\n\n')
        text.write(f"const size_t onnxruntime_size_of_{name} = {model.stat().st_size};\n")
        text.write(f'__attribute__((aligned({ALIGNMENT}))) const unsigned char onnxruntime_model_{name}[] = ""')
        while line := data.read(BYTES_PER_LINE):
            text.write(f'\n"{line.decode("latin-1").translate(_SPELLINGS)}"')
        text.write(";\n")


def array_name(slug: str) -> str:
    """A model's name in C and CMake."""
    return re.sub(r"\W", lambda match: "_" if match[0].isascii() else f"u{ord(match[0]):x}", slug, flags=re.ASCII)
