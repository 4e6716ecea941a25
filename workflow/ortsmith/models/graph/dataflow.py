"""What a graph's structure says about its inputs and outputs."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property

import onnx

from ortsmith.models.graph.protos import all_graphs, all_nodes, nested_nodes

RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
SHAPE_READERS = {"Shape", "Size"}
CONVERSIONS = {"Cast", "DequantizeLinear", "Identity"}
# The values of their first input reach their first output unchanged.
PASS_VALUES_ON = {
    *("Cast", "Concat", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze"),
    *("Tile", "Transpose", "Unsqueeze"),
}


class Dataflow:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model

    @cached_property
    def constants(self) -> dict[str, onnx.TensorProto]:
        found = {tensor.name: tensor for graph in all_graphs(self.model) for tensor in graph.initializer}
        for node in all_nodes(self.model):
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                found[node.output[0]] = node.attribute[0].t
        return found

    @cached_property
    def _consumers(self) -> dict[str, list[onnx.NodeProto]]:
        consumers = defaultdict(list)
        for node in nested_nodes(self.model.graph.node):
            for name in filter(None, node.input):
                consumers[name].append(node)
        return consumers

    @cached_property
    def _conversions(self) -> dict[str, str]:
        nodes = nested_nodes(self.model.graph.node)
        return {node.output[0]: node.input[0] for node in nodes if node.op_type in CONVERSIONS}

    def before_conversions(self, name: str) -> str:
        """The value that this one is a cast or dequantized copy of, or else itself."""
        return self._conversions.get(name, name)

    def direct_uses(self, name: str) -> Iterator[tuple[onnx.NodeProto, int]]:
        """The nodes that receive the value's elements unchanged, each with the position they arrive at."""
        queue, seen = deque([name]), {name}
        while queue:
            value = queue.popleft()
            for node in self._consumers[value]:
                position = list(node.input).index(value)
                yield node, position
                if node.op_type in PASS_VALUES_ON and (position == 0 or node.op_type == "Concat"):
                    queue.extend(output for output in node.output if output not in seen)
                    seen.update(node.output)

    def downstream(self, name: str) -> Iterator[onnx.NodeProto]:
        """The nodes that the value reaches, nearest first."""
        queue, seen = deque([name]), {name}
        while queue:
            for node in self._consumers[queue.popleft()]:
                yield node
                queue.extend(output for output in node.output if output not in seen)
                seen.update(node.output)

    def draws(self, node: onnx.NodeProto) -> bool:
        if node.op_type == "Dropout" and len(node.input) > 2 and node.input[2]:
            training = self.constants.get(node.input[2])
            return training is None or any(training.raw_data) or any(training.int32_data)
        return node.op_type in RANDOM
