"""What an `.ort` file needs from a runtime. Importing this imports ONNX Runtime's flatbuffer readers."""

import mmap
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortsmith.models.ort.kernels import tracked_arguments  # also puts ort_flatbuffers_py on the path

# isort: split
from ort_flatbuffers_py import fbs

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.ort.document import IDENTIFIER
from ortsmith.plan.conversion import GraphNeeds
from ortsmith.plan.operators.element_types import CONFIG_NAMES, is_float8
from ortsmith.plan.operators.modes import ABSENT, OTHER, modes_of
from ortsmith.plan.operators.required import ONNX, Argument, Mode, Operator, RequiredOperators, TypeUse, union
from ortsmith.plan.requirement import TypeSupport

ELEMENT_NAMES: dict[int, str] = {
    number: name.lower() for name, number in vars(fbs.TensorDataType.TensorDataType).items() if name.isupper()
} | {21: "uint4", 22: "int4"}  # files hold these, though the format's own list ends before them
KINDS = fbs.TypeInfoValue.TypeInfoValue
ATTRIBUTES = fbs.AttributeType.AttributeType
MAP = "map"
# OneHot's kernels are named by the types of its indices, values and depth, in that order.
ONE_HOT_INPUTS = (0, 2, 1)


@dataclass(frozen=True)
class OrtFile:
    required: RequiredOperators
    element_types: frozenset[str]
    """Of all its values, by ONNX's names, with `map` for maps."""
    has_sparse_weights: bool

    @property
    def type_support(self) -> frozenset[TypeSupport]:
        needs: dict[TypeSupport, bool] = {
            "maps": MAP in self.element_types,
            "sparse": self.has_sparse_weights,
            "float8": any(map(is_float8, self.element_types)),
        }
        return frozenset(name for name, needed in needs.items() if needed)

    @property
    def needs(self) -> GraphNeeds:
        return GraphNeeds(operators=self.required.text, type_support=tuple(sorted(self.type_support)))


def joined(parts: Sequence[OrtFile]) -> OrtFile:
    """What all of them need together."""
    element_types = frozenset(name for part in parts for name in part.element_types)
    return OrtFile(
        union(part.required for part in parts), element_types, any(part.has_sparse_weights for part in parts)
    )


def read_ort_file(path: Path) -> OrtFile:
    try:
        with path.open("rb") as file:
            if file.read(8)[4:] != IDENTIFIER:
                raise OrtsmithError(f"{path} is not in ONNX Runtime's `.ort` format. Convert the model again.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                reader = _Reader()
                reader.read(fbs.InferenceSession.InferenceSession.GetRootAs(data, 0).Model().Graph(), {})
    except OSError as error:
        raise OrtsmithError(f"{path}: cannot read it: {error.strerror}.") from error
    except (struct.error, AttributeError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise OrtsmithError(f"{path} is cut short or damaged. Convert the model again.") from error
    uses = frozenset(use for use in reader.uses if use.argument not in reader.unlimited)
    required = RequiredOperators(frozenset(reader.operators), uses, frozenset(reader.modes - reader.used_modes))
    return OrtFile(required, frozenset(reader.element_types), reader.has_sparse_weights)


class _Reader:
    def __init__(self) -> None:
        self.operators: set[Operator] = set()
        self.uses: set[TypeUse] = set()
        self.unlimited: set[Argument] = set()
        self.modes: set[Mode] = set()
        self.used_modes: set[Mode] = set()
        self.element_types: set[str] = set()
        self.has_sparse_weights = False

    def read(self, graph: Any, outer_types: Mapping[bytes, str]) -> None:
        own_types = {value.Name(): _element_type(info) for value in _each(graph, "NodeArgs") if (info := value.Type())}
        self.element_types.update(own_types.values())
        self.has_sparse_weights |= graph.SparseInitializersLength() > 0
        types = {**outer_types, **own_types}

        # A saved optimization adds nodes at load, or strips the quantization around one and so changes its
        # types. The file does not say to which.
        rewritten: set[int] = set()
        for record in _saved_optimizations(graph):
            rewritten.update(_each(record.NodesToOptimizeIndices(), "NodeIndices"))
            for identifier in _each(record, "ProducedOpIds"):
                domain, name, opset = identifier.decode().split(":")
                self.unlimited.update(self._add(Operator(domain or ONNX, int(opset), name)))
                self.used_modes.update(modes_of(domain or ONNX, name))

        for node in _each(graph, "Nodes"):
            domain = (node.Domain() or b"").decode() or ONNX
            for argument in self._add(Operator(domain, node.SinceVersion(), node.OpType().decode())):
                names = tuple(CONFIG_NAMES.get(types.get(value, ""), "") for value in _values(node, argument))
                if node.Index() in rewritten or not all(names):
                    self.unlimited.add(argument)
                elif names:
                    self.uses.add(TypeUse(argument, names))
            self.modes.update(modes := modes_of(domain, node.OpType().decode()))
            self.used_modes.update(
                mode for mode in modes for key, value in mode.settings if _setting(node, key, types) == value
            )
            for attribute in _each(node, "Attributes"):
                if subgraph := attribute.G():
                    self.read(subgraph, types)

    def _add(self, operator: Operator) -> frozenset[Argument]:
        self.operators.add(operator)
        return tracked_arguments().get((operator.domain, operator.name), frozenset())


def _each(table: Any, field: str) -> Iterator[Any]:
    return map(getattr(table, field), range(getattr(table, f"{field}Length")()))


def _saved_optimizations(graph: Any) -> Iterator[Any]:
    if saved := graph.RuntimeOptimizations():
        for optimizer in _each(saved, "Records"):
            yield from _each(optimizer, "RuntimeOptimizationRecords")


def _values(node: Any, argument: Argument) -> list[bytes]:
    """The names of the values that an argument stands for. None in an opset that lacks it."""
    if argument.side == "custom":
        return [node.Inputs(position) for position in ONE_HOT_INPUTS]
    values = list(_each(node, "Inputs" if argument.side == "inputs" else "Outputs"))
    return values[argument.position : argument.position + 1]


def _setting(node: Any, key: str, types: Mapping[bytes, str]) -> str:
    """runtime/edits/snippets/modes.h finds the same as a model loads."""
    if key.isdecimal():
        name = node.Inputs(int(key)) if int(key) < node.InputsLength() else b""
        return f"tensor({types[name]})" if name in types else ABSENT
    if key == "+":
        return OTHER if node.OutputsLength() > 1 else ABSENT
    attribute = next((each for each in _each(node, "Attributes") if each.Name() == key.lstrip("#>").encode()), None)
    if attribute is None:
        return ABSENT
    if key.startswith("#"):
        return str(min(attribute.IntsLength(), 3))
    if key.startswith(">"):
        return OTHER if any(each > 1 for each in _each(attribute, "Ints")) else ABSENT
    if attribute.Type() == ATTRIBUTES.STRING:
        return str(attribute.S().decode(errors="replace"))
    return str(attribute.I()) if attribute.Type() == ATTRIBUTES.INT and attribute.I() in (0, -1) else OTHER


def _element_type(info: Any) -> str:
    kind, value = info.ValueType(), info.Value()
    if kind == KINDS.tensor_type:
        tensor = fbs.TensorTypeAndShape.TensorTypeAndShape()
        tensor.Init(value.Bytes, value.Pos)
        return ELEMENT_NAMES.get(tensor.ElemType(), "unknown")
    if kind == KINDS.sequence_type:
        sequence = fbs.SequenceType.SequenceType()
        sequence.Init(value.Bytes, value.Pos)
        return _element_type(sequence.ElemType())
    return MAP if kind == KINDS.map_type else "unknown"
