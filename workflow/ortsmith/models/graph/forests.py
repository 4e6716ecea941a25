"""Drops from tree ensembles what does not change their results.

An `.ort` file takes 8 bytes for each integer of an attribute, where ONNX takes 2 or 3, and a forest is little else.
"""

from collections import defaultdict
from typing import Any

from onnx import ModelProto, NodeProto, helper

from ortsmith.models.graph.protos import all_nodes, keep

PREFIXES = {"TreeEnsembleClassifier": "class", "TreeEnsembleRegressor": "target"}
LEAF_FIELDS = ("treeids", "nodeids", "ids", "weights")


def forests_in(model: ModelProto) -> list[NodeProto]:
    return [node for node in all_nodes(model) if node.op_type in PREFIXES]


def shrink_forest(node: NodeProto) -> None:
    values: dict[str, Any] = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    fields = [f"{PREFIXES[node.op_type]}_{name}" for name in LEAF_FIELDS]
    values.pop("nodes_hitrates", None)  # no kernel reads them
    if not any(values.get("nodes_missing_value_tracks_true", ())):
        values.pop("nodes_missing_value_tracks_true", None)
    votes: dict[tuple[int, int], list[tuple[int, float]]] = defaultdict(list)
    for tree, leaf, *vote in zip(*(values.get(name, ()) for name in fields), strict=False):
        votes[tree, leaf].append((vote[0], vote[1]))
    if not votes:
        return
    if _zeros_do_not_count(values):
        votes = {leaf: [each for each in its if each[1]] or its for leaf, its in votes.items()}
    dropped = _share_leaves(values, votes)
    rows = [(*leaf, *vote) for leaf, its in votes.items() if leaf not in dropped for vote in its]
    values |= dict(zip(fields, map(list, zip(*rows, strict=True)), strict=True))
    keep(node.attribute, lambda each: each.name in values)
    for each in node.attribute:
        each.CopyFrom(helper.make_attribute(each.name, values[each.name], attr_type=each.type))


def _zeros_do_not_count(values: dict[str, Any]) -> bool:
    """A class without a vote cannot win, and one with a vote of zero can, against negative ones."""
    weights = values.get("class_weights", ())
    voted = {index for index, weight in zip(values.get("class_ids", ()), weights, strict=False) if weight}
    return len(voted) > 2 and min(weights) >= 0 and not values.get("base_values")


def _share_leaves(
    values: dict[str, Any], votes: dict[tuple[int, int], list[tuple[int, float]]]
) -> set[tuple[int, int]]:
    """Returns the leaves that it drops. Only true branches may share, since a false one must be the next node."""
    trees, modes, if_true = values["nodes_treeids"], values["nodes_modes"], values["nodes_truenodeids"]
    if {b"BRANCH_EQ", b"BRANCH_NEQ"} & {*modes}:
        return set()  # ONNX Runtime reads a shared true branch as a test for membership
    nodes = list(zip(trees, values["nodes_nodeids"], strict=True))
    branches = [index for index, mode in enumerate(modes) if mode != b"LEAF"]
    leaves = {nodes[index] for index, mode in enumerate(modes) if mode == b"LEAF"}
    leaves -= {(trees[index], values["nodes_falsenodeids"][index]) for index in branches}
    first: dict[object, int] = {}
    dropped = set()
    for index in branches:
        if (leaf := (trees[index], if_true[index])) in leaves and leaf in votes:
            if_true[index] = first.setdefault((leaf[0], *votes[leaf]), leaf[1])
            dropped |= {leaf} - {(leaf[0], if_true[index])}
    for name in [name for name in values if name.startswith("nodes_")]:
        values[name] = [each for each, node in zip(values[name], nodes, strict=True) if node not in dropped]
    return dropped
