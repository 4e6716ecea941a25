"""The NCHWc layout: when a model may take it, and saving it so."""

import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper, parser

from ortsmith.config.optimize import Objective, Step
from ortsmith.config.targets import Target, host_target
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs, all_nodes, attribute
from ortsmith.models.ort.conversion import write_ort
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.models.transforms.graphs import (
    AXES_AS_INPUT_OPSET,
    NoEffect,
    StepError,
    add_constant,
    opset_of,
    prune_all,
    replace_nodes,
    weighted_nodes,
)
from ortsmith.models.transforms.nchwc_saver import (
    BLOCK,
    DOMAIN,
    PLATFORM_SOURCE,
    BlockedSaver,
    Saving,
    minimal_block_sizes,
)
from ortsmith.models.transforms.transform import Context, Transform
from ortsmith.plan.plan import Plan
from ortsmith.tools.environments.conda import ensure_environment
from ortsmith.tools.sources.prepare import ensure_sources

# Its one filter is padded to a whole block.
GAUGE = '<ir_version: 8, opset_import: ["": 13]> gauge (float[1,1,2,2] x) => (float[1,1,2,2] y) { y = Conv(x, w) }'

HEIGHT = 2
# ONNX Runtime reorders an input only if its channels come in fours. Fewer than a block are read as they are.
CHANNEL_ALIGNMENT = 4
PADS_AS_INPUT_OPSET = 11


def _has_convolutions(file: OnnxFile) -> bool:
    convolutions = (node for node in all_nodes(file.model) if node.op_type == "Conv")
    return any(len(attribute(node, "kernel_shape", (0, 0))) == 2 for node in convolutions)


def _check_settings(plan: Plan, file: OnnxFile) -> None:
    convert = plan.config.convert
    if (convert.style, file.level or convert.level) != ("Fixed", "all"):
        raise StepError("`nchwc` needs `convert.style: Fixed` and `convert.level: all`, and no `providers`.")
    if plan.config.build.kind == "full":
        raise StepError("`nchwc` is unsafe in a full build, whose block size depends on the device's processor.")
    if not Nchwc().applies_to(host_target()):
        raise StepError("`nchwc` can be converted only on an x86-64 machine.")


def _check_source(plan: Plan) -> None:
    source = (ensure_sources(plan).root / PLATFORM_SOURCE).read_text(encoding="utf-8")
    if minimal_block_sizes(source) != {BLOCK}:
        raise StepError("`nchwc` is unsafe with this ONNX Runtime: its block size depends on the device's processor.")


def _save_blocked(plan: Plan, source: Path, destination: Path, entries: Mapping[str, str]) -> None:
    """The process that converts also converts a gauge, which shows the block size that it used."""
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        gauge = parser.parse_model(GAUGE)
        gauge.graph.initializer.append(numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "w"))
        onnx.save(gauge, f"{scratch}/gauge.onnx")
        gauging: Saving = (f"{scratch}/gauge.onnx", f"{scratch}/gauged.onnx", {})
        saver = BlockedSaver()
        saver.save(gauging)
        if _block_size(gauging) != BLOCK and host_target().system == "linux":
            prefix = ensure_environment("valgrind", plan.cache)
            launcher = [str(prefix / "bin/valgrind"), "--command-line-only=yes", "--tool=none", "--quiet"]
            saver = BlockedSaver(launcher, {"VALGRIND_LIB": str(prefix / "libexec/valgrind")})
        saver.save(gauging, (str(source), str(destination), entries))
        if (size := _block_size(gauging)) != BLOCK:
            destination.unlink()
            raise StepError(f"`nchwc`: the converter uses blocks of {size} channels here, and the runtime {BLOCK}.")


def _block_size(gauging: Saving) -> int:
    return int(onnx.load(gauging[1]).graph.initializer[0].dims[0])


class Nchwc(Transform):
    name = "nchwc"
    needs_folding = True
    phase = "layout"

    def apply(self, model: ModelProto, options: bool, context: Context) -> ModelProto:
        """Gives convolutions over one dimension a second, since the kernels take only two."""
        weights = {
            node.name: weight
            for _, node, weight in weighted_nodes(model)
            if node.op_type == "Conv" and len(weight.dims) == 3 and weight.dims[0] >= BLOCK
        }

        def lifted(graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
            return _lifted(graph, node, weights[node.name], opset_of(model)) if node.name in weights else None

        for graph in list(all_graphs(model)):
            replace_nodes(graph, partial(lifted, graph))
        prune_all(model)
        return model

    def applies_to(self, target: Target) -> bool:
        return target.machine == "x86_64"

    def changes(self, model: ModelProto) -> bool:
        convolutions = (node for node in all_nodes(model) if node.op_type == "Conv")
        return any(len(attribute(node, "kernel_shape", [0])) == 1 for node in convolutions)

    def write(self, file: OnnxFile, target: Target, plan: Plan, path: Path, recorded: bool) -> OrtFile:
        _check_settings(plan, file)
        if _has_convolutions(file):
            if not recorded:
                _check_source(plan)
            converted = write_ort(file, plan.config.convert, target.family, path, partial(_save_blocked, plan))
            if any(operator.domain == DOMAIN for operator in converted.required):
                return converted
        raise NoEffect("`nchwc`: it finds no float convolution that can take this layout")

    def candidate(self, objective: Objective, file: OnnxFile) -> bool | None:
        return objective == "latency" or None

    def can_follow(self, steps: Sequence[Step], converted: OrtFile) -> bool:
        has_convolutions = any(name in ("Conv", "FusedConv") for _, name in converted.required.names)
        return has_convolutions and not any(step.weights_int4 for step in steps)


def _lifted(graph: GraphProto, node: NodeProto, tensor: TensorProto, opset: int) -> list[NodeProto]:
    source, output, channels, groups = node.input[0], node.output[0], tensor.dims[1], attribute(node, "group", 1)
    weight, nodes = numpy_helper.to_array(tensor), []
    if (missing := -channels % CHANNEL_ALIGNMENT) and channels > BLOCK and groups == 1 and opset >= PADS_AS_INPUT_OPSET:
        weight = np.pad(weight, ((0, 0), (0, missing), (0, 0)))
        pads = add_constant(graph, f"{output}/pads", np.array([0, 0, 0, 0, missing, 0]))
        nodes.append(helper.make_node("Pad", [source, pads], [source := f"{output}/padded"]))
    inputs = [
        f"{output}/input",
        add_constant(graph, f"{output}/weight", np.expand_dims(weight, HEIGHT)),
        *node.input[2:],
    ]
    before, after = attribute(node, "pads", (0, 0))
    options = {name: [1, *attribute(node, name, [1])] for name in ("strides", "dilations")}
    padding = attribute(node, "auto_pad", b"NOTSET")
    options |= {"pads": [0, before, 0, after]} if padding == b"NOTSET" else {"auto_pad": padding}
    convolution = helper.make_node("Conv", inputs, [f"{output}/lifted"], node.name, group=groups)
    convolution.attribute.extend(helper.make_attribute(name, value) for name, value in options.items())
    return [
        *nodes,
        _reshaping(graph, "Unsqueeze", source, inputs[0], opset),
        convolution,
        _reshaping(graph, "Squeeze", convolution.output[0], output, opset),
    ]


def _reshaping(graph: GraphProto, operator: str, source: str, result: str, opset: int) -> NodeProto:
    if opset < AXES_AS_INPUT_OPSET:
        return helper.make_node(operator, [source], [result], axes=[HEIGHT])
    return helper.make_node(operator, [source, add_constant(graph, f"{result}/axis", np.array([HEIGHT]))], [result])
