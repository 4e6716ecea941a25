"""Cuts a model down to the graph that the loss reads, in a form that the training wheel takes."""

import logging

import onnx
import onnx.inliner
import onnx.version_converter

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.config.models import TrainingSettings
from ortsmith.models.graph.protos import all_nodes, nested_nodes
from ortsmith.models.graph.sessions import reason
from ortsmith.models.training.weights import stored_tensors
from ortsmith.plan.operators.parse import DOMAINS
from ortsmith.plan.operators.required import ONNX

LABELS = "labels"
OLDEST_OPSET, NEWEST_OPSET, NEWEST_IR = 13, 21, 10
APPLIED_BY_LOSS = {"cross_entropy": "Softmax", "bce_with_logits": "Sigmoid"}

log = logging.getLogger(__name__)


def forward_model(model: onnx.ModelProto, settings: TrainingSettings, where: str) -> onnx.ModelProto:
    """Changes `model`. The result has one output, all its weights as initializers, and all the inputs."""
    _lift_constants(model.graph)
    model.ir_version = min(max(model.ir_version, 7), NEWEST_IR)
    model = onnx.inliner.inline_local_functions(model) if model.functions else model
    graph = model.graph
    if any(LABELS in node.output for node in graph.node) or any(value.name == LABELS for value in graph.input):
        raise OrtsmithError(f"{where}: the loss adds an input `{LABELS}`, and the model uses that name. Rename it.")
    name = _chosen_output(graph, settings, where)
    inferred = onnx.shape_inference.infer_shapes(model).graph
    output = next((value for value in (*inferred.output, *inferred.value_info) if value.name == name), None)
    if output is None or not output.type.tensor_type.HasField("shape"):
        raise OrtsmithError(f"{where}.output: the shape of `{name}` is unknown. Export the model with it as an output.")
    tensor = output.type.tensor_type
    if tensor.elem_type != onnx.TensorProto.FLOAT:
        raise OrtsmithError(f"{where}.output: a loss reads float32, and `{name}` is not. Name the scores instead.")
    if settings.loss == "cross_entropy" and len(tensor.shape.dim) != 2:
        raise OrtsmithError(f"{where}.output: `cross_entropy` reads [batch, classes], and `{name}` has another rank.")
    _keep_only(graph, onnx.ValueInfoProto(name=_before_activation(graph, name, settings, where), type=output.type))
    for node in all_nodes(model):
        if (node.domain or ONNX) not in DOMAINS:
            raise OrtsmithError(
                f"{where}: `{node.op_type}` is a custom operator, which the training wheel cannot load."
            )
    return _within_opsets(model, where)


def _lift_constants(graph: onnx.GraphProto) -> None:
    """Training can change only initializers, and those only if they are not inputs already."""
    tensors = stored_tensors(graph)
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if node.op_type == "Constant" and node.output[0] in tensors:
            graph.initializer.append(tensors[node.output[0]])
            graph.initializer[-1].name = node.output[0]
            del graph.node[index]
    for index in reversed(range(len(graph.input))):
        if graph.input[index].name in tensors:
            del graph.input[index]


def _within_opsets(model: onnx.ModelProto, where: str) -> onnx.ModelProto:
    opset = max((each.version for each in model.opset_import if each.domain in ("", ONNX)), default=OLDEST_OPSET)
    wanted = min(max(opset, OLDEST_OPSET), NEWEST_OPSET)
    try:
        return model if wanted == opset else onnx.version_converter.convert_version(model, wanted)
    except (RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise OrtsmithError(
            f"{where}: training takes opsets {OLDEST_OPSET} to {NEWEST_OPSET}, and the model does not convert from "
            f"{opset}: {reason(error)}. Export it with opset {wanted}."
        ) from error


def _chosen_output(graph: onnx.GraphProto, settings: TrainingSettings, where: str) -> str:
    outputs = [value.name for value in graph.output]
    if settings.output is None and len(outputs) > 1:
        raise OrtsmithError(f"{where}: set `output` to the one that the loss reads, of {', '.join(outputs)}.")
    name = settings.output or outputs[0]
    if not any(name in node.output for node in graph.node):
        hint = did_you_mean(name, outputs) or f" Its outputs are {', '.join(outputs)}."
        raise OrtsmithError(f"{where}.output: the model computes no `{name}`.{hint}")
    return name


def _before_activation(graph: onnx.GraphProto, output: str, settings: TrainingSettings, where: str) -> str:
    """Applied twice, an activation would flatten the gradients, and nothing would fail."""
    producers, name = {name: node for node in graph.node for name in node.output}, output
    while name in producers and producers[name].op_type == "Identity":
        name = producers[name].input[0]
    if name in producers and producers[name].op_type == APPLIED_BY_LOSS.get(settings.loss):
        applied = producers[name].op_type
        log.info("%s: `%s` applies %s itself, so it reads the input of the model's.", where, settings.loss, applied)
        return producers[name].input[0]
    return output


def _keep_only(graph: onnx.GraphProto, output: onnx.ValueInfoProto) -> None:
    needed = {output.name}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(name for node in nested_nodes([graph.node[index]]) for name in node.input if name)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    del graph.value_info[:], graph.output[:]
    graph.output.append(output)
