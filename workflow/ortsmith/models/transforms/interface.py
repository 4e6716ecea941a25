"""Steps that change a model's inputs or outputs, and leave its arithmetic alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from onnx import ModelProto, TensorProto, TensorShapeProto, ValueInfoProto, helper

from ortsmith.base.errors import did_you_mean
from ortsmith.config import optimize
from ortsmith.models.graph.protos import all_graphs, keep
from ortsmith.models.transforms.graphs import NoEffect, StepError, add_constant, opset_of, prune, reads, unused
from ortsmith.models.transforms.transform import Context, Transform

K_AS_INPUT_OPSET = 10


class KeepOutputs(Transform):
    name = "keep_outputs"

    def apply(self, model: ModelProto, options: Sequence[str], context: Context) -> ModelProto:
        graph = model.graph
        for name in options:
            _named(graph.output, name, "output")
        if all(output.name in options for output in graph.output):
            raise NoEffect("it names every output")
        read_before = {name for node in graph.node for name in reads(node)}
        keep(graph.output, lambda output: output.name in options)
        needed = prune(graph)
        keep(graph.input, lambda value: value.name in needed or value.name not in read_before)
        return model


class TopK(Transform):
    name = "top_k"

    def apply(self, model: ModelProto, options: optimize.TopK, context: Context) -> ModelProto:
        graph = model.graph
        if options.output is None and len(graph.output) > 1:
            raise StepError(f"the model has several outputs. Set `output` to one of: {_listed(graph.output)}.")
        source = _named(graph.output, options.output or graph.output[0].name, "output")
        tensor, position = source.type.tensor_type, list(graph.output).index(source)
        if not source.type.HasField("tensor_type") or (tensor.HasField("shape") and not tensor.shape.dim):
            raise StepError(f"`{source.name}` is not a tensor with an axis to rank.")
        if tensor.shape.dim and 0 < tensor.shape.dim[-1].dim_value < options.k:
            raise StepError(
                f"`k` is {options.k}, but the last axis of `{source.name}` has {tensor.shape.dim[-1].dim_value}."
            )
        taken = {name for node in graph.node for name in (*node.input, *node.output)}
        values, indices, k = (unused(f"{source.name}_{part}", taken) for part in ("values", "indices", "k"))
        if opset_of(model) < K_AS_INPUT_OPSET:
            graph.node.append(helper.make_node("TopK", [source.name], [values, indices], k=options.k))
        else:
            add_constant(graph, k, np.array([options.k], np.int64))
            graph.node.append(helper.make_node("TopK", [source.name, k], [values, indices]))
        if tensor.shape.dim:
            tensor.shape.dim[-1].dim_value = options.k
        source.name = values
        graph.output.insert(position + 1, ValueInfoProto(name=indices, type=source.type))
        graph.output[position + 1].type.tensor_type.elem_type = TensorProto.INT64
        return model


class FixShapes(Transform):
    name = "fix_shapes"

    def apply(self, model: ModelProto, options: Mapping[str, Sequence[int]], context: Context) -> ModelProto:
        changed = resized = False
        for name, sizes in options.items():
            value = _named(model.graph.input, name, "input")
            tensor = value.type.tensor_type
            if not value.type.HasField("tensor_type"):
                raise StepError(f"`{name}` is not a tensor, so it has no shape.")
            if tensor.HasField("shape") and len(tensor.shape.dim) != len(sizes):
                raise StepError(f"`{name}` has {len(tensor.shape.dim)} dimensions, not {len(sizes)}.")
            before = [each.dim_value for each in tensor.shape.dim]
            changed |= before != list(sizes)
            resized |= any(0 < old != new for old, new in zip(before, sizes, strict=False))
            tensor.shape.CopyFrom(TensorShapeProto(dim=[TensorShapeProto.Dimension(dim_value=size) for size in sizes]))
        if not changed:
            raise NoEffect("the inputs have these shapes already")
        if resized:
            _forget_inferred_sizes(model)
        return model


class FixDimensions(Transform):
    name = "fix_dimensions"

    def apply(self, model: ModelProto, options: Mapping[str, int], context: Context) -> ModelProto:
        dimensions = [each for value in model.graph.input for each in value.type.tensor_type.shape.dim]
        names = {each.dim_param for each in dimensions} - {"", "?"}
        for name in options:
            if name == "?":
                raise StepError(
                    "`?` stands for any unknown size, not for one dimension. Use `fix_shapes` for each input."
                )
            if name not in names:
                known = f" They have: {', '.join(sorted(names))}." if names else " None has a name: use `fix_shapes`."
                raise StepError(f"no input has a dimension named `{name}`.{did_you_mean(name, names) or known}")
        for each in dimensions:
            if each.dim_param in options:
                each.dim_value = options[each.dim_param]
        return model


def _forget_inferred_sizes(model: ModelProto) -> None:
    """They follow from the old size, and optimizers would fold them in."""
    for graph in all_graphs(model):
        graph.ClearField("value_info")
        for value in (*graph.output, *(graph.input if graph is not model.graph else ())):
            for each in value.type.tensor_type.shape.dim:
                each.Clear()


def _named(values: Sequence[ValueInfoProto], name: str, what: str) -> ValueInfoProto:
    for value in values:
        if value.name == name:
            return value
    hint = did_you_mean(name, [value.name for value in values]) or f" It has: {_listed(values)}."
    raise StepError(f"the model has no {what} `{name}`.{hint}")


def _listed(values: Sequence[ValueInfoProto]) -> str:
    return ", ".join(value.name for value in values[:20])
