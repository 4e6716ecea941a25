"""Rewrites float32 nodes and their weights in float16.

ONNX Runtime's own converter rounds the values that pass between two nodes that it leaves in float32, and the constants
that they share with others. Here every value keeps its name and type, and gets a float16 twin where a node wants one.
"""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, defs, helper, numpy_helper, shape_inference

from ortsmith.models.graph.protos import all_graphs, all_nodes, attribute, subgraphs
from ortsmith.models.transforms.graphs import add_constant, opset_of, prune_all

# ONNX has no schema for these fused operators. All their floats are of one type, which may be float16.
FUSED = {
    *("Attention", "BiasGelu", "EmbedLayerNormalization", "FastGelu", "FusedMatMul", "Gelu", "GroupQueryAttention"),
    *("LayerNormalization", "MatMulNBits", "MultiHeadAttention", "QuickGelu", "RotaryEmbedding"),
    *("SimplifiedLayerNormalization", "SkipLayerNormalization", "SkipSimplifiedLayerNormalization"),
}
# Their results take the type of their input without their schemas saying so.
IMPLICITLY_TYPED = {"Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"}
CONTAINERS = ("ConcatFromSequence", "Optional", "Sequence", "SplitToSequence")

StaysFloat = Callable[[NodeProto, Container[str]], bool]
"""Given a node, and those of its inputs that are float32."""


def halve(model: ModelProto, stays_float: StaysFloat) -> tuple[ModelProto, int]:
    """The inputs and outputs of every graph keep their types. Also returns how many weights it halved."""
    model = shape_inference.infer_shapes(model)
    names = {name for node in all_nodes(model) for name in (node.name, *node.input, *node.output)}
    suffix = "/half"
    while any(suffix in name for name in names):
        suffix += "_"
    _Scope(opset_of(model), suffix, stays_float).rewrite(model.graph)
    prune_all(model)
    return model, sum(each.name.endswith(suffix) for graph in all_graphs(model) for each in graph.initializer)


@dataclass(frozen=True)
class _Scope:
    opset: int
    suffix: str
    stays_float: StaysFloat
    is_float: dict[str, bool] = field(default_factory=dict)
    """For each value whose type is known: whether it is a float32 tensor."""
    twinned: set[str] = field(default_factory=set)
    weights: dict[str, tuple[GraphProto, TensorProto]] = field(default_factory=dict)

    def rewrite(self, graph: GraphProto) -> None:
        inputs = {each.name for each in graph.input}
        self.weights.update({each.name: (graph, each) for each in graph.initializer if each.name not in inputs})
        for value in (*graph.input, *graph.value_info, *graph.output):
            if value.type.WhichOneof("value"):
                self.is_float[value.name] = value.type.tensor_type.elem_type == TensorProto.FLOAT
        self.is_float.update({each.name: each.data_type == TensorProto.FLOAT for each in graph.initializer})
        nodes = [new for node in graph.node for new in self._rewritten(node)]
        graph.ClearField("node")
        graph.node.extend(nodes)

    def _rewritten(self, original: NodeProto) -> list[NodeProto]:
        node = NodeProto()
        node.CopyFrom(original)
        for body in subgraphs(node):
            inner = replace(self, is_float=dict(self.is_float), twinned=set(self.twinned), weights=dict(self.weights))
            inner.rewrite(body)
        inputs, outputs = self._halvable(node)
        if not inputs or self.stays_float(node, {name for name in node.input if self.is_float.get(name)}):
            return [node]
        before, after = [], []
        for position in inputs:
            before += self._twin(node.input[position])
            node.input[position] += self.suffix
        for position in outputs:
            name = node.output[position]
            node.output[position] += self.suffix
            self.twinned.add(name)
            after.append(self._cast(name + self.suffix, name, TensorProto.FLOAT))
        return [*before, node, *after]

    def _twin(self, name: str) -> list[NodeProto]:
        """The nodes that it takes to have the value in float16."""
        from onnxruntime.transformers.float16 import convert_np_to_float16  # keeps tiny and huge values in range

        if name in self.twinned:
            return []
        self.twinned.add(name)
        if name not in self.weights:
            return [self._cast(name, name + self.suffix, TensorProto.FLOAT16)]
        graph, weight = self.weights[name]
        if all(each.name != name + self.suffix for each in graph.initializer):  # another subgraph may have added it
            values = convert_np_to_float16(numpy_helper.to_array(weight).ravel())
            add_constant(graph, name + self.suffix, values.reshape(weight.dims))
        return []

    def _cast(self, source: str, result: str, to: int) -> NodeProto:
        return helper.make_node("Cast", [source], [result], f"{result}{self.suffix}/cast", to=to)

    def _halvable(self, node: NodeProto) -> tuple[list[int], list[int]]:
        """The positions of the inputs and outputs that can change type together. Notes the types that it learns."""
        if node.op_type == "Cast":
            self.is_float[node.output[0]] = attribute(node, "to", 0) == TensorProto.FLOAT
        if defs.has(node.op_type, self.opset, node.domain):
            inputs, outputs = self._by_schema(node)
        else:
            inputs, outputs = self._fused(node)
        others = [name for position, name in enumerate(node.output) if position not in outputs]
        is_mixed = any(map(self.is_float.get, others)) or node.op_type in IMPLICITLY_TYPED
        return ([], []) if is_mixed or any(True for _ in subgraphs(node)) else (inputs, outputs)

    def _by_schema(self, node: NodeProto) -> tuple[list[int], list[int]]:
        schema = defs.get_schema(node.op_type, self.opset, node.domain)
        allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
        groups: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (names, formals) in enumerate(((node.input, schema.inputs), (node.output, schema.outputs))):
            for position, name in enumerate(names):
                formal = formals[min(position, len(formals) - 1)]
                if not formal.is_homogeneous or node.op_type.startswith(CONTAINERS):
                    return [], []
                if name:
                    groups[formal.type_str][side].append(position)
        inputs, outputs = [], []
        for kind, (read, written) in groups.items():
            if any(self.is_float.get(node.input[position]) for position in read):
                self.is_float.update(dict.fromkeys((node.output[position] for position in written), True))
                if "tensor(float16)" in allowed.get(kind, ()):
                    inputs += read
                    outputs += written
        return inputs, outputs

    def _fused(self, node: NodeProto) -> tuple[list[int], list[int]]:
        inputs = [position for position, name in enumerate(node.input) if self.is_float.get(name)]
        if node.op_type not in FUSED or not inputs:
            return [], []
        mask = 1 if node.op_type == "EmbedLayerNormalization" else None
        self.is_float.update({name: position != mask for position, name in enumerate(node.output) if name})
        # The second and third results of the normalizations are float32 whatever their input is.
        has_statistics = mask is None and "Normalization" in node.op_type and any(node.output[1:3])
        if has_statistics or any(name and name not in self.is_float for name in node.input):
            return [], []
        return inputs, [position for position, name in enumerate(node.output) if self.is_float.get(name)]
