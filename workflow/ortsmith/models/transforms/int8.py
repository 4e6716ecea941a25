"""Computing with 8-bit integers, through ONNX Runtime's quantizer."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, helper, numpy_helper

from ortsmith.config import optimize
from ortsmith.config.optimize import Int8, Objective
from ortsmith.config.targets import Family
from ortsmith.models.cases.values import Value, read_values
from ortsmith.models.graph.onnx_file import OnnxFile
from ortsmith.models.graph.protos import all_graphs, all_nodes
from ortsmith.models.transforms.graphs import (
    COMPUTED_IN_8_BITS,
    NoEffect,
    add_constant,
    channel_axis,
    prune,
    weight_position,
    weighted_nodes,
)
from ortsmith.models.transforms.integer_products import quantize_products
from ortsmith.models.transforms.transform import Context, Transform
from ortsmith.models.transforms.weights import (
    NO_WEIGHTS,
    STORED_ONLY,
    Rounded,
    quantize_tables,
    split_gemms,
    store_in_8_bits,
    tied_lookups,
)

DYNAMIC = (*COMPUTED_IN_8_BITS, *STORED_ONLY)
STATIC = ("MatMul", "Gemm", "Conv", "Gather")
QUICKLY_CALIBRATED = 2**24
PRODUCTS_FOR_A_CONVOLUTION = 8


class _Int8(Transform):
    needs_folding = True
    phase = "lossy"
    ranks_nodes = True

    def for_family(self, options: Int8, family: Family) -> Int8:
        defaults = {"reduce_range": family == "x86", "signed_activations": family == "arm"}
        unset = {name: defaults[name] for name, value in options if name in defaults and value is None}
        return options.model_copy(update=unset)


class DynamicInt8(_Int8):
    name = "dynamic_int8"
    lowest_opset = 11  # for DynamicQuantizeLinear
    takes_fusions = True

    def apply(self, model: ModelProto, options: Int8, context: Context) -> ModelProto:
        before, operators = _weight_count(model), {*(options.operators or DYNAMIC)}
        signed, unsigned = (
            _chosen(model, operators - {"Conv", "Gather"}, options),
            _chosen(model, operators & {"Conv"}, options),
        )
        split_gemms(model)
        tied = _ties(model)
        if "Gather" in operators:
            quantize_tables(model, {*options.keep_float, *tied})
        products = quantize_products(model, signed, 64 if options.reduce_range else 127) if options.per_channel else {}
        signed &= _chosen(model, operators | {"MatMul"}, options)
        # ConvInteger has a kernel for unsigned weights only, with one scale. Those cannot overflow.
        for chosen, is_signed in ((signed, True), (unsigned, False)):
            if chosen:
                from onnxruntime import quantization  # slow to import

                onnx.save(model, context.scratch / "float.onnx")
                quantization.quantize_dynamic(
                    context.scratch / "float.onnx",
                    context.scratch / "int8.onnx",
                    op_types_to_quantize=["MatMul", "Attention", "LSTM", "Conv"],
                    per_channel=is_signed and options.per_channel,
                    reduce_range=is_signed and options.reduce_range,
                    weight_type=quantization.QuantType.QInt8 if is_signed else quantization.QuantType.QUInt8,
                    nodes_to_quantize=sorted(chosen),
                    extra_options={"EnableSubgraph": True, "DefaultTensorType": onnx.TensorProto.FLOAT},
                )
                model = onnx.load(context.scratch / "int8.onnx")
        if "Gather" in operators and tied:
            quantize_tables(model, options.keep_float, _of_products(model, tied, products))
        stored = store_in_8_bits(model, operators & {*STORED_ONLY}, options.keep_float)
        if not stored and _weight_count(model) == before:
            raise NoEffect(NO_WEIGHTS)
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> Int8:
        """ConvInteger is slower than a float Conv, and restoring weights adds work to every run."""
        fast = ("MatMul", "Gemm", "Attention", "LSTM", "Gather")
        present = {node.op_type for node in all_nodes(file.model)} if objective == "size" else set()
        return Int8.model_validate({"operators": (*fast, *(each for each in STORED_ONLY if each in present))})


class StaticInt8(_Int8):
    name = "static_int8"
    lowest_opset = 13  # for a scale for each channel
    undone_by = "WeightBiasQuantization"  # it would quantize the nodes that were kept in float

    def apply(self, model: ModelProto, options: optimize.StaticInt8, context: Context) -> ModelProto:
        from onnxruntime import quantization  # slow to import

        operators = {*(options.operators or STATIC)} & {*STATIC}
        stored_only = {*STORED_ONLY, "LSTM"}
        tied = _ties(model) if "Gather" in operators else {}
        tables = quantize_tables(model, {*options.keep_float, *tied}) if "Gather" in operators else 0

        def finished(model: ModelProto) -> int:
            shared = quantize_tables(model, options.keep_float, _of_products(model, tied)) if tied else 0
            return shared + store_in_8_bits(
                model, stored_only & {*(options.operators or stored_only)}, options.keep_float
            )

        # Calibration sees only the values of the main graph.
        chosen = _chosen(model, operators - {"Gather"}, options) & {node.name for node in model.graph.node}
        if not chosen:
            if finished(model) + tables:
                return model
            raise NoEffect("it finds no Conv, MatMul or Gemm with float32 weights outside If and Loop")
        _separate_by_axis(model)
        _flatten_biases(model)
        chosen |= _activations_after(model, chosen)
        _declare_floats(model, chosen)
        onnx.save(model, context.scratch / "float.onnx")
        quantization.quantize_static(
            context.scratch / "float.onnx",
            context.scratch / "int8.onnx",
            _Reader(context.calibration),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=sorted({node.op_type for node in model.graph.node if node.name in chosen}),
            per_channel=options.per_channel,
            reduce_range=options.reduce_range,
            activation_type=quantization.QuantType.QInt8
            if options.signed_activations
            else quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_quantize=sorted(chosen),
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
        finished(model := onnx.load(context.scratch / "int8.onnx"))
        return model

    def candidate(self, objective: Objective, file: OnnxFile) -> optimize.StaticInt8 | None:
        """A large model is slow to calibrate."""
        return optimize.StaticInt8() if is_convolutional(file) or file.bytes <= QUICKLY_CALIBRATED else None


def is_convolutional(file: OnnxFile) -> bool:
    """Else fixed ranges gain little over dynamic ones. A transformer may start with a few convolutions."""
    counts = Counter(node.op_type for node in all_nodes(file.model))
    return PRODUCTS_FOR_A_CONVOLUTION * counts["Conv"] > counts["MatMul"] + counts["Gemm"]


class _Reader:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._cases = map(read_values, paths)

    def get_next(self) -> dict[str, Value] | None:
        return next(self._cases, None)


def _ties(model: ModelProto) -> dict[str, str]:
    return {node.name: weight.name for _, node, weight in tied_lookups(model)}


def _of_products(model: ModelProto, tied: Mapping[str, str], known: Mapping[str, Rounded] = {}) -> dict[str, Rounded]:
    """For each lookup, its table as it was rounded for the product. Those not `known` are the quantizer's."""
    tensors = {each.name: each for graph in all_graphs(model) for each in graph.initializer}
    found = {}
    for lookup, name in tied.items():
        if name in known:
            found[lookup] = known[name][0].T, known[name][1].T
        elif (columns := tensors.get(f"{name}_quantized")) and (scales := tensors.get(f"{name}_scale")):
            rows = numpy_helper.to_array(columns).T
            found[lookup] = rows, np.broadcast_to(numpy_helper.to_array(scales).reshape(-1, 1), (len(rows), 1))
    return found


def _chosen(model: ModelProto, kinds: Collection[str], options: Int8) -> set[str]:
    return {node.name for _, node, _ in weighted_nodes(model) if node.op_type in kinds} - set(options.keep_float)


def _activations_after(model: ModelProto, chosen: Collection[str]) -> set[str]:
    """The quantizer turns these into the range of the node before them."""
    results = {node.output[0] for node in all_nodes(model) if node.name in chosen}
    return {node.name for node in model.graph.node if node.op_type in ("Relu", "Clip") and node.input[0] in results}


def _declare_floats(model: ModelProto, chosen: Collection[str]) -> None:
    """The quantizer skips values of unknown type, and ONNX infers none after an operator of ONNX Runtime's."""
    graph = model.graph
    known = {each.name for each in (*graph.input, *graph.output, *graph.value_info)}
    values = {name for node in graph.node if node.name in chosen for name in (node.input[0], node.output[0])}
    for name in sorted(values - known):
        graph.value_info.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))


def _separate_by_axis(model: ModelProto) -> None:
    """The quantizer gives a weight scales along one axis, even if the nodes that read it need different ones."""
    axes: dict[str, int] = {}
    for graph, node, weight in list(weighted_nodes(model)):
        if axes.setdefault(weight.name, axis := channel_axis(node, weight)) != axis:
            copy = add_constant(graph, f"{node.output[0]}/weight", numpy_helper.to_array(weight))
            node.input[weight_position(node)] = copy


def _flatten_biases(model: ModelProto) -> None:
    """With a scale for each channel, the quantizer fails on a Gemm whose bias has the shape [1, n]."""
    rows = {each.name: each for each in model.graph.initializer if len(each.dims) == 2 and each.dims[0] == 1}
    for node in model.graph.node:
        if node.op_type == "Gemm" and len(node.input) > 2 and (bias := rows.get(node.input[2])):
            node.input[2] = add_constant(model.graph, f"{node.output[0]}/bias", numpy_helper.to_array(bias).ravel())
    prune(model.graph)


def _weight_count(model: ModelProto) -> int:
    return sum(1 for _ in weighted_nodes(model))
