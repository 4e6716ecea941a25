"""The text compiled for a source, given what the link wants of it. Equal text shares one object."""

import json
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.base.keys import key_of
from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.edits.c_api import trimmed_functions
from ortsmith.runtime.edits.edit import apply_edits, write_source
from ortsmith.runtime.edits.headers import KERNEL_GATE, TYPE_OVERRIDES
from ortsmith.runtime.edits.mingw import mingw_edits
from ortsmith.runtime.edits.registry import EDITS
from ortsmith.runtime.edits.trim import trimming
from ortsmith.runtime.fast import slicing
from ortsmith.runtime.fast.names import Name
from ortsmith.runtime.fast.precompiled import sets_macros
from ortsmith.runtime.fast.project import KERNELS, Unit
from ortsmith.runtime.reducer import reduce_kernels
from ortsmith.runtime.request import BuildRequest

MATH = "onnxruntime/core/util/math_cpu.cc"

_OVERRIDE = re.compile(r"^ORT_SPECIFY_OP_KERNEL_(?:ARG_ALLOWED_TYPES\(\w+, (\w+),|GLOBAL_ALLOWED_TYPES\().*", re.M)
_TYPE_CONTROL = re.compile(r"ORT_\w*OP_KERNEL_ARG_\w+\(([^)]*)\)")
_INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)


class Variants:
    def __init__(self, request: BuildRequest) -> None:
        self.root = request.sources.root
        self.has_contrib = request.requirement.features.contrib_ops
        reduced = reduce_kernels(request)
        self.overrides = list(_OVERRIDE.finditer(reduced.pop(TYPE_OVERRIDES)))
        settings, target = request.settings, request.planned.target
        self.trimmed_functions = trimmed_functions(self.root, settings, target, request.requirement.features)
        edits = (*EDITS, *trimming(settings.trimmed, self.trimmed_functions))
        edits += tuple(mingw_edits(self.root)) if target.binary == "pe" else ()
        self.edited = apply_edits(edits, self.root, request.requirement, reduced)
        self._texts = {self.root / name: text for name, text in self.edited.texts.items()}

    def overlay_flags(self, folder: Path) -> tuple[str, ...]:
        """They make the compiler see the edited headers in place of the tree's."""
        headers = {path: text for path, text in self._texts.items() if path.suffix in (".h", ".inc")}

        def fill(overlay: Path) -> None:
            copies = {path: overlay / path.relative_to(self.root) for path in headers}
            for path, copy in copies.items():
                write_source(copy, headers[path])
            roots = [{"type": "file", "name": str(path), "external-contents": str(copies[path])} for path in copies]
            mapping = {"version": 0, "use-external-names": False, "roots": roots}
            files.write_text(overlay / "vfs.json", json.dumps(mapping, ensure_ascii=False))

        overlay = seals.ensure_folder(folder / f"overlay-{key_of(list(headers.items()))}", fill)
        return "-ivfsoverlay", str(overlay / "vfs.json")

    def is_dispatch_table(self, unit: Unit) -> bool:
        return unit.source == self.root / dispatch.SOURCE and self.edited.has(dispatch.DISPATCH)

    def can_share_headers(self, unit: Unit) -> bool:
        """Whether it sets no macro for them. Only ONNX Runtime's own sources can be patched to do so."""
        is_own = unit.component.startswith("onnxruntime")
        return not is_own or not (self._overrides_for(unit) or sets_macros(self.text(unit, None)))

    def text(self, unit: Unit, wanted: Collection[Name] | None) -> str:
        """`wanted` is None for the whole source."""
        if unit.reduced_name:
            # With no contrib kernel registered, the rest of their code is dead, so other objects can stay as they are.
            prelude = "" if self.has_contrib else "#define DISABLE_CONTRIB_OPS\n"
            return f"{prelude}#line 1\n{self.edited.texts[unit.reduced_name]}"
        text = self._texts.get(unit.source, unit.text)
        if self.is_dispatch_table(unit):
            header = _read(self.root / dispatch.HEADER)
            fields = dispatch.field_names(header) if wanted is None else {name.last for name in wanted}
            return dispatch.slice_table(text, header, fields)
        if unit.source == self.root / MATH and wanted is not None:
            return slicing.slice_math(unit.text, wanted)
        if not unit.component.startswith("onnxruntime") or "mlas" in unit.component:
            return text
        prelude = f"#define ORTSMITH_ALLOWED_TYPES {self._overrides_for(unit)}\n"
        if not unit.component.startswith(KERNELS) or not self.edited.has(KERNEL_GATE):
            return f"{prelude}#line 1\n{text}"
        if wanted is None or unit.component != KERNELS:
            gate = '#include "core/framework/op_kernel.h"\n#undef ORTSMITH_OTHERWISE\n'
            return f"{prelude}{gate}#define ORTSMITH_OTHERWISE ORTSMITH_EMIT\n#line 1\n{text}"
        return prelude + slicing.slice_kernels(text, wanted)

    def _overrides_for(self, unit: Unit) -> str:
        """Only those that the source can see a use of, so that another operator's new type does not recompile it."""
        if not unit.takes_type_overrides:
            return ""
        seen, pending = {unit.source}, [unit.source]
        while pending:
            for header in _included(pending.pop(), self.root) - seen:
                seen.add(header)
                pending.append(header)
        uses = [use for path in seen if "type_control" not in path.name for use in _TYPE_CONTROL.findall(_read(path))]
        words = set(re.findall(r"\w+", " ".join([*uses, unit.text if uses else ""])))
        return " ".join(override[0] for override in self.overrides if uses and override[1] in (None, *words))


@cache
def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


@cache
def _included(path: Path, root: Path) -> frozenset[Path]:
    """Public headers are left out: they declare no kernel."""
    choices = [base / name for name in _INCLUDE.findall(_read(path)) for base in (path.parent, root / "onnxruntime")]
    return frozenset(choice.resolve() for choice in choices if choice.is_file())
