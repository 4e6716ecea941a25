"""Doing with less code what every build does, whatever its models."""

import re

from ortsmith.runtime.edits.edit import Edit, blanked, plain, snippet
from ortsmith.runtime.edits.modes import CPU

_TYPED_COPY = re.compile(
    r"ORT_THROW_IF_ERROR\(DispatchStridedCopy<element_type_lists::All>\(tp,[^;]*input, 0, src_strides\)\);"
)
_COPY_OF_BYTES = (
    "TensorShapeVector byte_dims(input_dims.begin(), input_dims.end()); byte_dims.push_back(element_size); "
    "for (auto* strides : std::array<TensorShapeVector*, 2>{&src_strides, &dst_strides}) { "
    "for (auto& stride : *strides) stride *= element_size; strides->push_back(1); } "
    "StridedCopy(tp, output_data, dst_strides, TensorShape(byte_dims), input_data, src_strides);"
)
_CPUINFO = "#include <cpuinfo.h>\n"
_CPUINFO_CALLS = {"initialize", "get_cores_count", "get_core", "get_processor"}


def _transpose_bytes(source: str) -> str:
    """It copies blocks of several elements with `memcpy`, and no caller gives it strings."""
    return _TYPED_COPY.sub(lambda match: blanked(match[0], _COPY_OF_BYTES), source)


def _expand_untyped(source: str) -> str:
    """Only the check of the type, which chose the kernel, kept the linker from folding types of one size."""
    return re.sub(
        r"(\w+_tensor)->(Mutable)?Data<T>\(\)",
        lambda match: f"static_cast<{'' if match[2] else 'const '}T*>({match[1]}->{match[2] or ''}DataRaw())",
        source,
    )


def _read_cores(source: str) -> str:
    before, include, after = source.partition(_CPUINFO)
    return f"{before}{include}{snippet('cores.h')}#line {before.count(chr(10)) + 2}\n{after}" if include else source


SHARED_CODE = (
    Edit(
        "transpose blocks of any type alike", "onnxruntime/core/framework/transpose_helper.cc", plain(_transpose_bytes)
    ),
    Edit("expand types of one size alike", f"{CPU}/tensor/expand.cc", plain(_expand_untyped)),
    Edit(
        "count x86 cores without cpuinfo",
        "onnxruntime/core/platform/posix/env.cc",
        plain(_read_cores),
        # Releases that ask for more also link cpuinfo for other reasons.
        concerns=lambda text, _: set(re.findall(r"\bcpuinfo_(\w+)\(", text)) == _CPUINFO_CALLS,
    ),
)
