"""Cutting from a source the costly definitions that the link has not asked for.

Every cut removes a definition and leaves its declaration. If live code needs it after all, its symbol is
undefined, which asks for it or for the whole source. So no cut can change what the library does.
"""

import re
from collections.abc import Collection

from ortsmith.runtime.edits.edit import blanked
from ortsmith.runtime.fast.names import Name

_COMPUTE = re.compile(
    r"^(template <>\s+)?Status\s+([A-Za-z]+)(?:_\d+)?(?:<\w+>)?::Compute\([^{;]*(\{\n.*?^\})", re.M | re.S
)
_INSTANTIATED_CLASS = re.compile(r"^template class (\w+)<[^;]*;", re.MULTILINE)
_INSTANTIATED_FUNCTION = re.compile(r"^template void (\w+)<[^;]*;", re.MULTILINE)
_SPECIALIZED = re.compile(r"^template <>\nvoid (\w+)<([\w:]+)[^{;]*(\{\n.*?^\})", re.MULTILINE | re.DOTALL)
_MACRO_CALL = re.compile(r"^([A-Z_]+)\(([^()\n]*)\);?$", re.MULTILINE)
_FLOATS = ("float", "double", "Eigen::half")
MANY_OPERATORS = 10


def slice_kernels(source: str, wanted: Collection[Name]) -> str:
    """Enables the wanted kernels. A source with many operators also loses the others' `Compute` functions."""
    kernels = sorted({name.kernel.class_name for name in wanted if name.kernel})
    prelude = "".join(f"#define ORTSMITH_KEEP_{kernel} ORTSMITH_YES\n" for kernel in kernels)
    if source.count("::Compute(") < MANY_OPERATORS:
        return f"{prelude}#line 1\n{source}"
    operators = {name.kernel.operator for name in wanted if name.kernel}
    words = {word for name in wanted if not name.kernel for word in (*name.scopes, name.last)}
    classes = {word.split("_")[0] for word in words}

    def compute(match: re.Match[str]) -> str:
        is_template = source.endswith(">\n", 0, match.start())  # costs nothing until a kernel uses it
        if is_template or match[2] in operators | classes:
            return match[0]
        # Without the declaration of a specialization, the general template would take its place.
        return match[0].replace(match[3], blanked(match[3], ";")) if match[1] else blanked(match[0])

    source = _COMPUTE.sub(compute, source)
    for pattern in (_INSTANTIATED_CLASS, _INSTANTIATED_FUNCTION):
        source = pattern.sub(lambda match: match[0] if match[1] in words else blanked(match[0]), source)
    return f"{prelude}#line 1\n{source}"


def slice_math(source: str, wanted: Collection[Name]) -> str:
    """For `math_cpu.cc`, which specializes templates that its header only declares."""

    def is_wanted(words: Collection[str], argument: str) -> bool:
        # An integer type has several spellings, so integer versions come and go together.
        kind = argument if argument in _FLOATS else None
        return any(
            name.last in words and (not argument or kind == (name.argument if name.argument in _FLOATS else None))
            for name in wanted
        )

    def specialization(match: re.Match[str]) -> str:
        return match[0] if is_wanted([match[1]], match[2]) else match[0].replace(match[3], blanked(match[3], ";"))

    def macro_call(match: re.Match[str]) -> str:
        definition = re.search(rf"^#define {match[1]}\(T\b(?:.*\\\n)*.*", source, re.MULTILINE)
        if not definition:  # defines several types, and pastes their names
            return match[0] if any(name.last.startswith(match[2].split(",")[0]) for name in wanted) else ""
        words = re.findall(r"\w+", definition[0] + match[2])
        return match[0] if is_wanted(words, match[2].split(",")[0]) else ""

    sliced = _MACRO_CALL.sub(macro_call, _SPECIALIZED.sub(specialization, source))
    return _INSTANTIATED_FUNCTION.sub(
        lambda match: match[0] if is_wanted([match[1]], "") else blanked(match[0]), sliced
    )
