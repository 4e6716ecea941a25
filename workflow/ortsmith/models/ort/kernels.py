"""What the stock wheel knows about its CPU kernels, and which we add. Importing this imports ONNX Runtime."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from ortsmith.models.graph.sessions import onnxruntime  # before its submodules, with telemetry off

# isort: split
from onnxruntime.tools.ort_format_model import operator_type_usage_processors as type_usage

from ortsmith.plan.operators.element_types import CONFIG_NAMES
from ortsmith.plan.operators.required import ONNX, OWN, OWN_OPERATORS, Argument

VERSION: str = onnxruntime.__version__
bindings = onnxruntime.capi.onnxruntime_pybind11_state


@dataclass(frozen=True)
class Kernel:
    opsets: range
    types: frozenset[str]
    """Of all its arguments."""


@cache
def kernels() -> dict[tuple[str, str], list[Kernel]]:
    """By domain and operator."""
    found = defaultdict(list)
    for definition in bindings.get_all_opkernel_def():
        if definition.provider == "CPUExecutionProvider":
            first, last = definition.version_range
            names = re.findall(r"tensor\((\w+)\)", str(definition.type_constraints))
            types = frozenset(CONFIG_NAMES[name] for name in names if name in CONFIG_NAMES)
            found[definition.domain or ONNX, definition.op_name].append(Kernel(range(first, last + 1), types))
    return dict(found) | {(OWN, name): [Kernel(range(1, 2), frozenset({"float"}))] for name in OWN_OPERATORS}


@cache
def newest_opsets() -> dict[str, int]:
    """By domain."""
    newest: dict[str, int] = defaultdict(lambda: 1)
    for schema in bindings.get_all_operator_schema():
        newest[schema.domain or ONNX] = max(newest[schema.domain or ONNX], schema.since_version)
    return newest


@cache
def tracked_arguments() -> dict[tuple[str, str], frozenset[Argument]]:
    """The arguments whose types ONNX Runtime's reducer can limit, by domain and operator."""
    tracked = {}
    # The reducer has no public list of them.
    for processor in type_usage._create_operator_type_usage_processors().values():
        domain, name = processor.domain, processor.optype
        if isinstance(processor, type_usage.OneHotProcessor):
            arguments = [Argument(domain, name, "custom")]
        else:
            arguments = [Argument(domain, name, "inputs", position) for position in processor._input_types]
            arguments += [Argument(domain, name, "outputs", position) for position in processor._output_types]
        tracked[domain, name] = frozenset(arguments)
    return tracked
