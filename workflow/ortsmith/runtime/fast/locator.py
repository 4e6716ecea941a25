"""Guessing from their text which sources define a symbol. A wrong guess costs a compile, never a wrong result."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.runtime.fast.names import Name
from ortsmith.runtime.fast.project import Unit

WEAK_GUESSES = 5

_COMMENTS_AND_STRINGS = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
# Code at namespace level is not indented in any of these projects. A macro's arguments may start a line below.
_TOP_LEVEL = re.compile(r"^[A-Za-z_](?:[^\n]*\($\s*)?[^\n]*", re.MULTILINE)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>()]*>")
_MEMBER = re.compile(r"(\w+)::(~?\w+)")
_DECLARED = re.compile(r"\b(\w+)\s*(?=[(=\[{;])")
_SCHEMA_CLASS = re.compile(r"(\w+)_[A-Za-z]+_ver(\d+)$")
_SCHEMA_MACRO = re.compile(r"\b[A-Z_]+_SCHEMA\w*\(\s*(\w+),\s*(\d+),")
_WORD = re.compile(r"[A-Za-z_]\w*")


class Locator:
    """Has an index from clues to sources. `Class::name` and `name(` mark definitions, `op:Name` marks a
    macro's argument in a source with kernels, `schema:Name:opset` an operator's schema, and a bare word any mention,
    also in its header."""

    def __init__(self, units: Sequence[Unit], stored: Path) -> None:
        def write(_: Path) -> None:
            index = defaultdict(list)
            for position, unit in enumerate(units):
                for clue in () if unit.is_assembly else _clues(unit.text) | _companion_words(unit):
                    index[clue].append(position)
            files.write_text(stored, json.dumps(index))

        self.index: dict[str, list[int]] = json.loads(seals.ensure_file(stored, write).read_bytes())
        self.units = units

    def candidates(self, name: Name) -> list[int]:
        """Positions in the list of units, most likely first."""
        if name.is_standard:
            return []
        scope = name.scopes[-1] if name.scopes else ""
        if name.kernel:
            scope, word = "", name.kernel.operator
            likely = [f"op:{word}"]
        elif name.last == "GetOpSchema" and (schema := _SCHEMA_CLASS.search(name.argument)):
            scope, word = "", schema[1]
            likely = [f"schema:{word}:{schema[2]}"]
        else:
            word = name.last.lstrip("~") or scope
            likely = [f"{scope}::{name.last}", f"{name.last}("]
        ranked = [position for clue in likely for position in self._ranked(self._having(clue), name, word)]
        # A lowercase C function that no source defines at top level is the system's.
        is_ours = name.scopes or not word.islower()
        mentions = self._having(word) & self._having(scope or word) if is_ours else set()
        return list(dict.fromkeys([*ranked, *self._ranked(mentions, name, scope or word)[:WEAK_GUESSES]]))

    def _having(self, clue: str) -> set[int]:
        return set(self.index.get(clue, ()))

    def _ranked(self, positions: set[int], name: Name, word: str) -> list[int]:
        project = name.scopes[0].replace("google", "protobuf").lower() if name.scopes else ""
        namespaces = [self._having(scope) for scope in name.scopes]
        types = [self._having(word) for word in name.types]
        members = self._having(f"{name.scopes[-1]}::") if name.scopes else set()

        def unlikeness(position: int) -> tuple[int, ...]:
            unit = self.units[position]
            stem = unit.source.stem.replace("_", "").lower()
            return (
                bool(name.kernel) and ("contrib" in name.scopes) != ("contrib_ops" in unit.source.parts),
                sum(position not in having for having in namespaces),
                project not in unit.component or (project == "onnx" and "onnxruntime" in unit.component),
                position not in members,
                sum(position not in having for having in types),
                stem != word.lower(),
                stem not in word.lower() and word.lower() not in stem,
                position,
            )

        # A function in a namespace cannot be defined in a source that never names the namespace.
        return sorted(
            (p for p in positions if not namespaces or any(p in having for having in namespaces)), key=unlikeness
        )


def _companion_words(unit: Unit) -> set[str]:
    """A source may define things through its header's macros, or in fragments that it includes."""
    fragments = [unit.source.with_name(name) for name in re.findall(r'#\s*include "[^"]*?(\w+\.inc)"', unit.text)]
    companions = [path for path in (unit.source.with_suffix(".h"), *fragments) if path.is_file()]
    code = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in companions)
    return set(_WORD.findall(_COMMENTS_AND_STRINGS.sub(" ", code)))


def _clues(source: str) -> set[str]:
    code = _COMMENTS_AND_STRINGS.sub(" ", source).replace("namespace ONNX_NAMESPACE {", "namespace onnx {")
    clues = set(_WORD.findall(code))
    clues.update(f"schema:{operator}:{opset}" for operator, opset in _SCHEMA_MACRO.findall(code))
    has_kernels = "_KERNEL" in code and "BuildKernelCreateInfoFn" not in code
    if has_kernels:
        clues.update(f"op:{word}" for word in re.findall(r"\b[A-Z][A-Z0-9_]+\(\s*\\?\s*(\w+)\s*[,)]", code))
    for line in _TOP_LEVEL.findall(code):
        if line.startswith(("using ", "typedef ", "namespace ", "static ", "class ")):
            continue
        plain = _TEMPLATE_ARGUMENTS.sub("", _TEMPLATE_ARGUMENTS.sub("", line))
        head, _, arguments = plain.partition("(")
        if head.isupper():  # the name is among a macro's arguments
            head = f"{arguments.split(',')[0]}"
        elif plain.rstrip().endswith(");") and "=" not in head and not line.startswith("template"):
            continue
        head = re.sub(r"\boperator\b.*", "operator", head.partition(" = ")[0]) + "("
        for scope, member in _MEMBER.findall(re.sub(r"(?:\w+::)+(\w+::~?\w+)", r"\1", head)):
            clues.update((f"{scope}::{member}", f"{scope}::"))
        clues.update(f"{word}(" for word in _DECLARED.findall(_MEMBER.sub("", head)))
    return clues
