"""Dropping the MLAS kernels that only its dispatch table holds.

MLAS's constructor points a field at every kernel family, so a linker keeps them all. Here each field becomes
a static member: a symbol of its own, which `platform.cpp` defines and sets only if the link asks for it.
A live reader of any other field is an undefined symbol, so none can be left pointing at removed code.
"""

import re
from collections.abc import Collection

from ortsmith.runtime.edits.edit import Edit, blanked, plain

TABLE = "MLAS_PLATFORM"
HEADER = "onnxruntime/core/mlas/lib/mlasi.h"
SOURCE = "onnxruntime/core/mlas/lib/platform.cpp"

_STRUCT = re.compile(rf"^struct {TABLE} \{{\n.*?^\}};", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(r"^    ((?:const )?MLAS_[^(;\n]*\*) ?(\w+)(\[\w+\])?(\{[^}\n]*\}| = [^;\n]*)?;", re.MULTILINE)
_ASSIGNMENT = re.compile(r"\bthis->(\w+)(?:\[\w+\])? =\s[^;=]*;")


def static_fields(header: str) -> str:
    return _STRUCT.sub(lambda struct: _FIELD.sub(r"    static \1 \2\3;", struct[0]), header)


def _struct_lines(header: str) -> list[str]:
    struct = _STRUCT.search(header)
    return struct[0].splitlines() if struct else []


def field_names(header: str) -> set[str]:
    return {field[2] for field in map(_FIELD.match, _struct_lines(header)) if field}


def slice_table(source: str, header: str, wanted: Collection[str]) -> str:
    """The header is the pristine one."""
    unwanted = field_names(header).difference(wanted)
    definitions = []
    for line in _struct_lines(header):
        if line.startswith("#"):
            definitions.append(line)
        elif (field := _FIELD.match(line)) and field[2] not in unwanted:
            definitions.append(f"decltype({TABLE}::{field[2]}) {TABLE}::{field[2]}{field[4] or ''};")
    sliced = _ASSIGNMENT.sub(lambda match: blanked(match[0], ";") if match[1] in unwanted else match[0], source)
    return "\n".join([sliced, *definitions, ""])


DISPATCH = Edit("drop unread MLAS dispatch entries", HEADER, plain(static_fields))
