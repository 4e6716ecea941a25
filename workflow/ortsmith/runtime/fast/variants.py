"""The text compiled for a source, given what the link wants of it. Equal text shares one object."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from ortsmith.folders import OPERATORS
from ortsmith.operators.parse import parse_operators
from ortsmith.runtime.fast import dispatch, overlay, providers, slicing
from ortsmith.runtime.fast.implied import drop_implied_types
from ortsmith.runtime.fast.names import Name
from ortsmith.runtime.fast.project import KERNELS, Unit
from ortsmith.runtime.order import Order
from ortsmith.runtime.reducer import reduce_kernels

MATH = "onnxruntime/core/util/math_cpu.cc"

_OVERRIDE = re.compile(r"^ORT_SPECIFY_OP_KERNEL_(?:ARG_ALLOWED_TYPES\(\w+, (\w+),|GLOBAL_ALLOWED_TYPES\().*", re.M)
_TYPE_CONTROL = re.compile(r"ORT_\w*OP_KERNEL_ARG_\w+\(([^)]*)\)")
_INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)


class Variants:
    def __init__(self, order: Order, headers: overlay.Overlay) -> None:
        self.root = order.sources.root
        self.headers = headers
        self.has_contrib = order.requirement.features.contrib_ops
        self.has_providers = bool(order.requirement.features.providers)
        self.reduced = reduce_kernels(order)
        self.required = parse_operators(order.requirement.operators, OPERATORS)
        # An extended build's optimizers add nodes at load, which may be of those types.
        if not order.requirement.features.extended:
            self.reduced = {name: drop_implied_types(text, self.required) for name, text in self.reduced.items()}
        self.overrides = list(_OVERRIDE.finditer(self.reduced[overlay.TYPE_OVERRIDES]))

    def is_dispatch_table(self, unit: Unit) -> bool:
        return unit.source == self.root / dispatch.SOURCE and self.headers.has(overlay.DISPATCH)

    def text(self, unit: Unit, wanted: Collection[Name] | None) -> str:
        """`wanted` is None for the whole source."""
        if unit.reduced_name:
            # With no contrib kernel registered, the rest of their code is dead, so other objects can stay as they are.
            prelude = "" if self.has_contrib else "#define DISABLE_CONTRIB_OPS\n"
            return f"{prelude}#line 1\n{self.reduced[unit.reduced_name]}"
        if self.is_dispatch_table(unit):
            header = _read(self.root / dispatch.HEADER)
            fields = dispatch.field_names(header) if wanted is None else {name.last for name in wanted}
            return dispatch.slice_table(unit.text, header, fields)
        if unit.source == self.root / MATH and wanted is not None:
            return slicing.slice_math(unit.text, wanted)
        if not unit.component.startswith("onnxruntime") or "mlas" in unit.component:
            return unit.text
        prelude = f"#define ORTSMITH_ALLOWED_TYPES {self._overrides_for(unit)}\n"
        text = providers.adapt(unit.source.name, unit.text, self.required) if self.has_providers else unit.text
        if not unit.component.startswith(KERNELS) or not self.headers.has(overlay.KERNEL_GATE):
            return f"{prelude}#line 1\n{text}"
        if wanted is None or unit.component != KERNELS:
            gate = '#include "core/framework/op_kernel.h"\n#undef ORTSMITH_OTHERWISE\n'
            return f"{prelude}{gate}#define ORTSMITH_OTHERWISE ORTSMITH_EMIT\n#line 1\n{text}"
        return prelude + slicing.slice_kernels(unit.text, wanted)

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
