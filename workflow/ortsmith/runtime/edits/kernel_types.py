"""Dropping the code for element types that ONNX Runtime's type reduction leaves in a kernel.

A kernel's definition lists only the types that it keeps, so a node of another finds no kernel as its model loads.
"""

import re
from collections.abc import Callable

from ortsmith.plan.operators.modes import UNLISTED
from ortsmith.plan.operators.required import ONNX
from ortsmith.plan.requirement import Requirement
from ortsmith.runtime.edits.edit import Edit, blanked, plain, replaced
from ortsmith.runtime.edits.modes import CPU, REFUSE, required_by

ELEMENTWISE = "math/element_wise_ops.cc"

# Slice's indices stay, since DynamicSlice reads them with the same code.
_ALWAYS_KEPT = re.compile(r"^ORT_SPECIFY_OP_KERNEL_ARG_REQUIRED_TYPES\w*\((?![^;]*Slice, Input, 1)[^;]*;", re.MULTILINE)
_EXTREMUM = re.compile(
    r"(?P<head>^Status (?P<name>Min|Max)_8::Compute\([^}]*?FLOAT16:)(?P<between>[^}]*?)"
    r"MLTypeCallDispatcher<(?P<types>[\w,\s]+)>",
    re.MULTILINE,
)


def _only_listed(source: str) -> str:
    return _ALWAYS_KEPT.sub(lambda match: blanked(match[0]), source)


def _only_listed_in_concat(source: str) -> str:
    """Its definitions take every type, so a missing one would show only as the model runs."""
    opening, function = "\nnamespace onnxruntime {", "static std::vector<MLDataType> KeptTypes()"
    changes = {"DataTypeImpl::AllTensorTypes()": "KeptTypes()", opening: f"{opening} {function};"}
    body = "return BuildKernelDefConstraintsFromTypeList<EnabledDataTypes>();"
    changed = replaced(_only_listed(source), changes)
    return (
        f"{changed}{opening} {function} {{ {body} }} }}\n" if changed and "using EnabledDataTypes" in source else source
    )


def _dispatch_on_kept(source: str) -> str:
    """Min and Max declare the reduced types, and then compile all."""

    def narrowed(match: re.Match[str]) -> str:
        kept = f"mp_set_union<Enabled{match['name']}8Types, Enabled{match['name']}12Types>"
        both = f"mp_set_intersection<TypeList<{' '.join(match['types'].split())}>, {kept}>"
        head = f"{match['head']} if (!mp_set_contains<{kept}, MLFloat16>::value) {REFUSE}"
        # The list would be empty in a build for float16 alone.
        dispatcher = f"MLTypeCallDispatcherFromTypeList<mp_if<mp_empty<{both}>, TypeList<float>, {both}>>"
        return re.sub(r"\bmp_", "boost::mp11::mp_", head + match["between"] + blanked(match["types"], dispatcher))

    return _EXTREMUM.sub(narrowed, source)


def _listed_types(file: str, *names: str, change: Callable[[str], str] = _only_listed) -> Edit:
    def concerns(_: str, requirement: Requirement) -> bool:
        required = required_by(requirement)
        return UNLISTED in required.unused and any((ONNX, name) in required.names for name in names)

    return Edit(f"drop the unlisted types of {' and '.join(names)}", f"{CPU}/{file}", plain(change), concerns=concerns)


UNUSED_TYPES = (
    Edit("compile only the kept types of Min and Max", f"{CPU}/{ELEMENTWISE}", plain(_dispatch_on_kept)),
    _listed_types(ELEMENTWISE, "Min", "Max"),
    _listed_types("tensor/cast_op.cc", "Cast"),
    _listed_types("tensor/concat.cc", "Concat", change=_only_listed_in_concat),
    *(_listed_types(f"tensor/{name.lower()}.cc", name) for name in ("Gather", "Pad", "Slice", "Split")),
)
