"""Saves a model so that no weight is stored twice, and constant folding does not inflate it.

ONNX Runtime folds whatever is constant, with no limit on the result. A weight that is also a graph input is not
constant to it, so the weights that must not be folded are made inputs, which are then taken out of the saved file.
"""

import struct
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from ortsmith.models.graph.dataflow import SHAPE_READERS
from ortsmith.models.graph.forests import forests_in, shrink_forest
from ortsmith.models.graph.onnx_file import DISABLED, OnnxFile
from ortsmith.models.graph.protos import all_graphs, keep
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.graph.weights import (
    SMALLEST_SHARED,
    Weight,
    insert_around,
    may_share,
    new_name,
    share_weights,
    weights_of,
)
from ortsmith.models.ort.faults import OPTIMIZERS
from ortsmith.models.ort.graph import INPUTS, opened

GROWTH, GROWTH_BYTES = 0.05, 2**14
FOLDING = ("ConstantFolding", "EliminateIdentity")
# The input that says how large the result is.
SIZED_BY = {"ConstantOfShape": 0, "Expand": 1, "Tile": 1}


def save_small(file: OnnxFile, path: Path, save: Callable[[Path], object]) -> None:
    """`save` optimizes a model into `path`."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        source, size, copy = file.path, file.bytes, Path(scratch, "model.onnx")
        if forests_in(file.model) or may_share(file.model):
            model = onnx.load(source, "protobuf")
            for forest in forests_in(model):
                shrink_forest(forest)
            if share_weights(model) or forests_in(model):
                onnx.save(model, source := copy)
                size = source.stat().st_size
            del model
        save(source)
        room = size * GROWTH + GROWTH_BYTES
        if file.allows_growth or sum(each.stat().st_size for each in _parts(path)) <= size + room:
            return
        model = onnx.load(source, "protobuf")
        folded = _folded(model, file, copy)
        sizes = {each.name: each.bytes for each in weights_of(folded) if each.bytes >= SMALLEST_SHARED}
        is_shared = share_weights(folded)
        if shields := _shield(model, sizes, {each.name for each in weights_of(folded)}, room):
            share_weights(folded := _folded(model, file, copy))
        if shields or is_shared:
            onnx.save(folded, copy)
            del model, folded
            for part in _parts(path):
                part.unlink()
            save(copy)
            _remove_inputs(path, shields)


def _parts(path: Path) -> list[Path]:
    return [each for each in (path, path.with_name(f"{path.name}.data")) if each.exists()]


def _folded(model: ModelProto, file: OnnxFile, copy: Path) -> ModelProto:
    """By no other optimizer, so that each result keeps its name."""
    onnx.save(model, copy)
    left_out = [*file.left_out, *(name for name in OPTIMIZERS if name not in FOLDING)]
    open_session(copy, "basic", result := copy.with_name("folded.onnx"), {DISABLED: ";".join(left_out)})
    return onnx.load(result)


def _shield(model: ModelProto, sizes: dict[str, int], kept: Collection[str], room: float) -> list[str]:
    """Stops the folds that add most, until the others fit. Returns the inputs that it adds."""
    weights = {each.name: each for each in weights_of(model)}
    makers = {name: (graph, node) for graph in all_graphs(model) for node in graph.node for name in node.output}

    def behind(value: str) -> Iterator[str]:
        waiting, seen = [value], {value}
        while waiting:
            yield (name := waiting.pop(0))
            if name in makers and makers[name][1].op_type not in SHAPE_READERS:
                waiting += (fresh := [each for each in makers[name][1].input if each and each not in seen])
                seen.update(fresh)

    chains = {value: list(behind(value)) for value in sizes if value not in weights}
    added = {
        value: sizes[value] - sum(weights[name].bytes for name in chain if name in weights and name not in kept)
        for value, chain in chains.items()
    }
    chosen: dict[str, Weight] = {}
    sized: dict[str, tuple[GraphProto, NodeProto]] = {}
    total = sum(max(0, each) for each in added.values())
    for value in sorted(added, key=lambda value: -added[value]):
        if total <= room / 2:
            break
        total -= added[value]
        sources = sorted((weights[name] for name in chains[value] if name in weights), key=lambda each: -each.bytes)
        makers_of_size = [name for name in chains[value] if name in makers and makers[name][1].op_type in SIZED_BY]
        if makers_of_size and not (sources and sources[0].bytes >= SMALLEST_SHARED):
            sized |= {name: makers[name] for name in makers_of_size}
        else:
            chosen |= {each.name: each for each in sources[:1]}
    for weight in chosen.values():
        weight.move_to_main_graph(model)
    shields = [each.tensor for each in chosen.values()]
    if sized:
        # Many nodes may share a small constant, so these get an input of their own, which adds 0 to their size.
        shields.append(zero := numpy_helper.from_array(np.array(0, np.int64), new_name(model, "unfolded")))
        model.graph.initializer.append(zero)
        for number, (graph, node) in enumerate(sized.values()):
            position, size = SIZED_BY[node.op_type], f"{zero.name}/{number}"
            insert_around(graph, node, [helper.make_node("Add", [node.input[position], zero.name], [size])], [])
            node.input[position] = size
    model.graph.input.extend(helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in shields)
    return [each.name for each in shields]


def _remove_inputs(path: Path, names: Collection[str]) -> None:
    if not names:
        return
    if path.suffix != ".ort":
        model = ModelProto.FromString(path.read_bytes())
        keep(model.graph.input, lambda each: each.name not in names)
        path.write_bytes(model.SerializeToString())
        return
    with opened(path) as saved:  # they are the last of the inputs, so a smaller count drops them
        place, count = saved.graph.table.items(INPUTS).start - 4, len({*saved.graph.inputs} - {*names})
    with path.open("r+b") as file:
        file.seek(place)
        file.write(struct.pack("<I", count))
