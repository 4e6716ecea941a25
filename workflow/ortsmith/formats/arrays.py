"""Models as C arrays."""

from collections.abc import Iterable
from pathlib import Path

from ortsmith import files

HEADER = "onnxruntime_models.h"
BYTES_PER_LINE = 1024
ALIGNMENT = 64
"""Enough for any kernel, when a session reads the weights in place."""

# A string compiles many times faster than a list of numbers, in a fraction of the memory.
# Three digits end an escape whatever follows, and `?` could start a trigraph.
_SPELLINGS = [chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in range(256)]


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
