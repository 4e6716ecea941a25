"""Faults to plant: in an `.ort` file's weights, attributes and operators, and in a library's kernels."""

import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ortsmith.models.cases.values import DTYPES
from ortsmith.models.fused.program import Code
from ortsmith.models.ort.graph import INTEGER, OPERATOR, RAW_DATA, Graph, Node, Table, opened

FACTOR = 1.02
# Fields of `ort.fbs`.
ELEMENT_TYPE, FLOAT, FLOATS, INTEGERS, VERSION = 3, 3, 8, 9, 3
ALIKE = (
    {"Add", "Sub", "Mul", "Div", "Pow", "Max", "Min"},
    {"Relu", "Sigmoid", "Tanh", "Sqrt", "Exp", "Erf", "Neg", "Reciprocal", "Softmax", "Identity"},
    {"ReduceMean", "ReduceSum", "ReduceMax"},
    {"QLinearAdd", "QLinearMul"},
    {"GlobalAveragePool", "GlobalMaxPool"},
)
ALIKE_STEPS = (
    (Code.ADD, Code.SUBTRACT, Code.MULTIPLY, Code.DIVIDE, Code.MINIMUM, Code.MAXIMUM),
    (Code.ABSOLUTE, Code.GELU, Code.ROOT, Code.SIGMOID, Code.TANH, Code.ERF, Code.EXP),
    (Code.AFFINE, Code.OVER, Code.UNDER, Code.LEAKY),
)
KERNEL_FAULTS = {"s": "is 1.6% too large", "n": "is 1.6% off for negative results", "t": "gets its last element wrong"}
# After each kernel of the operator that WRONG_KERNEL names, behind a letter of KERNEL_FAULTS.
PATCH = """\
--- a/onnxruntime/core/framework/sequential_executor.cc
+++ b/onnxruntime/core/framework/sequential_executor.cc
@@ -492,0 +493,14 @@
+      const char* fault = getenv("WRONG_KERNEL");
+      if (status.IsOK() && fault && p_kernel->Node().OpType() == fault + 1) {
+        Tensor& result = *kernel_ctx.GetOutputMLValue(0)->GetMutable<Tensor>();
+        auto spoil = [&](auto* data) {
+          const int64_t size = result.Shape().Size();
+          for (int64_t i = 0; i < size; ++i) {
+            if (*fault == 's' || (*fault == 'n' && data[i] < 0)) data[i] += data[i] / 64;
+            if (*fault == 't' && i && i == size - 1) data[i] = data[i - 1];
+          }
+        };
+        if (result.IsDataType<float>()) spoil(result.MutableData<float>());
+        if (result.IsDataType<uint8_t>()) spoil(result.MutableData<uint8_t>());
+        if (result.IsDataType<int8_t>()) spoil(result.MutableData<int8_t>());
+      }
"""


@dataclass(frozen=True)
class Fault:
    kind: str
    what: str
    edits: dict[int, bytes] = field(default_factory=dict)
    """By place in the file, which may be its end."""
    kernel: str = ""

    def plant(self, source: Path, destination: Path) -> None:
        destination.write_bytes(source.read_bytes())
        with destination.open("r+b") as file:
            for place, data in self.edits.items():
                file.seek(place)
                file.write(data)


def faults_of(path: Path, chance: random.Random) -> dict[str, list[Fault]]:
    """Every fault of each kind, in a random order."""
    with opened(path) as file:
        graphs = [file.graph, *(graph for *_, graph in file.graph.branches())]
        nodes = [node for graph in graphs for node in graph.nodes]
        found = {
            "weight": [fault for graph in graphs for fault in _weights(graph)],
            "attribute": [fault for node in nodes for fault in _attributes(node, chance)],
            "operator": [*_operators(nodes, len(file.root.data), chance), *_steps(nodes, chance)],
            "kernel": [
                Fault("kernel", f"{operator} {what}", kernel=letter + operator)
                for operator in sorted({node.operator for node in nodes})
                for letter, what in KERNEL_FAULTS.items()
            ],
        }
    for faults in found.values():
        chance.shuffle(faults)
    return found


def _start(table: Table, number: int) -> int:
    return table.follow(table.places[number]) + 4


def _weights(graph: Graph) -> Iterator[Fault]:
    for name, tensor in graph.initializers.items():
        dtype = DTYPES.get(tensor.number(ELEMENT_TYPE), "")
        if dtype in ("float32", "int8", "uint8", "int32") and (data := tensor.blob(RAW_DATA)):
            weights = np.frombuffer(data, dtype).astype(np.float64) * FACTOR
            bounds = np.finfo(dtype) if dtype == "float32" else np.iinfo(dtype)
            weights = np.clip(weights if dtype == "float32" else np.rint(weights), bounds.min, bounds.max)
            if (changed := weights.astype(dtype).tobytes()) != data:
                yield Fault("weight", f"{name} ({dtype}[{weights.size}])", {_start(tensor, RAW_DATA): changed})


def _attributes(node: Node, chance: random.Random) -> Iterator[Fault]:
    for name, each in node.attributes.items():
        what = f"`{name}` of the {node}"
        if FLOAT in each.places:
            (number,) = struct.unpack_from("<f", each.data, each.places[FLOAT])
            yield Fault("attribute", what, {each.places[FLOAT]: struct.pack("<f", number * 2)})
        elif INTEGER in each.places:
            yield Fault("attribute", what, {each.places[INTEGER]: struct.pack("<q", each.number(INTEGER, "<q") - 1)})
        elif places := each.items(FLOATS):
            values = {place: struct.unpack_from("<f", each.data, place)[0] for place in places}
            if telling := [place for place, value in values.items() if 0 < abs(value) < 1e30]:
                place = chance.choice(telling)
                yield Fault("attribute", what, {place: struct.pack("<f", values[place] * FACTOR)})
        elif count := len(each.items(INTEGERS)):
            numbers = [*struct.unpack_from(f"<{count}q", each.data, _start(each, INTEGERS))]
            first = chance.randrange(count)
            second = (first + count // 2) % count  # so that padding moves, and sizes stay
            numbers[first] += 1
            numbers[second] -= numbers[second] > 0 and second != first
            yield Fault("attribute", what, {_start(each, INTEGERS): struct.pack(f"<{count}q", *numbers)})


def _operators(nodes: list[Node], end: int, chance: random.Random) -> Iterator[Fault]:
    """To one that the file has elsewhere, so that the library has its kernel."""
    versions = {node.operator: node.table.number(VERSION) for node in nodes}
    end += -end % 4
    for node in nodes:
        alike = next((names for names in ALIKE if node.operator in names), set())
        if others := sorted(alike & versions.keys() - {node.operator}):
            other, places = chance.choice(others), node.table.places
            edits = {
                places[OPERATOR]: struct.pack("<I", end - places[OPERATOR]),
                places[VERSION]: struct.pack("<i", versions[other]),
                end: struct.pack("<I", len(other)) + other.encode() + bytes(4),
            }
            yield Fault("operator", f"{other} for the {node}", edits)


def _steps(nodes: list[Node], chance: random.Random) -> Iterator[Fault]:
    """Another element-wise step inside one of ortsmith's operators."""
    for node, program in ((node, node.attributes["program"]) for node in nodes if "program" in node.attributes):
        for number in range(0, len(program.items(INTEGERS)), 4):
            (code,) = struct.unpack_from("<q", program.data, place := _start(program, INTEGERS) + 8 * number)
            if alike := next((codes for codes in ALIKE_STEPS if code in codes), None):
                other = chance.choice([each for each in alike if each != code])
                what = f"{other.name} for {Code(code).name} in the {node}"
                yield Fault("operator", what, {place: struct.pack("<q", other)})
