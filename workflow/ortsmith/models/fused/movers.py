"""ONNX's operators that only move elements, and so can work on axes in any order."""

from operator import ge

import numpy as np

from ortsmith.models.fused.graph import Node
from ortsmith.models.fused.layouts import Layouts, channels_last, order_of, places
from ortsmith.models.fused.names import Order, stored_name

MOST_AXES = 8
ENDLESS = 10**9
"""Exporters write this, or more, for "to the end"."""


def is_idle(node: Node) -> bool:
    if node.kind != "Slice":
        return False
    starts, ends, steps = (
        node.numbers("starts", 1),
        node.numbers("ends", 2),
        node.numbers("", 4) if node.input(4) else [1],
    )
    axes, dims = node.numbers("axes", 3) or [0] * len(ends or ()), node.graph.declared_dims(node.inputs[0])
    # A declared batch size may be left over from an export.
    sizes = [(axis and dims and dims[axis]) or ENDLESS for axis in axes]
    return bool(starts and ends and steps and not any(starts) and set(steps) == {1} and all(map(ge, ends, sizes)))


def add_moved(node: Node, layouts: Layouts) -> bool:
    """False if it needs its inputs in the model's order."""
    if not node.inputs or not node.graph.is_float(node.inputs[0]):
        return False
    if node.kind == "Transpose" and 0 < len(node.get("perm", ())) <= MOST_AXES:
        layouts.alias(node.output, node.inputs[0], node.get("perm"))
        return True
    data = node.inputs if node.kind == "Concat" else node.inputs[:1]
    orders = [layouts.home(name)[1] for name in data]
    order = next((each for each in orders if each and (each == channels_last(len(each)) or set(orders) == {each})), ())
    if order and node.kind == "Shape":
        axes = places(order)[node.get("start", 0) : node.get("end")]
        layouts.nodes.append(Node.own("Shape", [layouts.home(data[0])[0]], node.output, node, axes=axes))
        return True
    if not order or (given := _follow(node, order)) is None:
        return False
    node.inputs[: len(data)] = [layouts.take(name, order, node) for name in data]
    node.outputs[:] = [name and layouts.give(name, given) for name in node.outputs]
    layouts.nodes.append(node)
    return True


def _follow(node: Node, order: Order) -> Order | None:
    """Renumbers the node's axes, and gives the order of its results."""
    place, rank = places(order), len(order)
    if node.kind in ("Concat", "Split"):
        node.set("axis", place[node.get("axis", 0)])
    elif node.kind == "Slice" and (axes := node.numbers("axes", 3)):
        _replace(node, "axes", 3, [place[axis] for axis in axes], order)
    elif node.kind == "Pad" and not node.input(3) and (pads := node.numbers("pads", 1)):
        _replace(node, "pads", 1, [pads[start + axis] for start in (0, rank) for axis in order], order)
    elif node.kind == "Squeeze" and (axes := node.numbers("axes", 1)):
        _replace(node, "axes", 1, [place[axis] for axis in axes], order)
        kept = [axis for axis in order if axis not in axes and axis - rank not in axes]
        return order_of([sorted(kept).index(axis) for axis in kept])
    else:
        return None
    return order


def _replace(node: Node, name: str, position: int, values: list[int], order: Order) -> None:
    if constant := node.constant(position):
        array = np.array(values, constant.array().dtype)
        node.inputs[position] = node.graph.add_constant(stored_name(f"{node.output} {name}", order), array)
    else:
        node.set(name, values)
