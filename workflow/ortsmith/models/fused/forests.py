"""Tree ensembles as tables. As attributes, a split and a leaf take 124 bytes of an `.ort` file, and here 20."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ortsmith.models.cases.values import Tensor
from ortsmith.models.fused.graph import Node
from ortsmith.models.graph.forests import LEAF_FIELDS, PREFIXES
from ortsmith.plan.operators.required import ML

FEWEST_NODES = 512
"""A smaller forest is within 32 kB anyway."""
NODE_BYTES, VOTE_BYTES = 48, 28


class Ending(IntEnum):
    """How sums become scores, as in runtime/kernels/operators.cc. The last two make two scores of one sum."""

    NONE = 0
    SOFTMAX = 1
    LOGISTIC = 2
    SHARE = 3
    ODDS = 4


@dataclass(frozen=True)
class Votes:
    trees: Tensor
    nodes: Tensor
    targets: Tensor
    weights: Tensor


def forest_of(node: Node) -> Node | None:
    """None for the rarer forms, and for those that releases of ONNX Runtime compute differently."""
    if node.domain != ML or node.operator not in PREFIXES or not node.graph.is_float(node.inputs[0]):
        return None
    modes = np.array(node.get("nodes_modes", ()))
    if len(modes) < FEWEST_NODES or not {*modes} <= {"LEAF", "BRANCH_LEQ", "BRANCH_LT"} or not all(node.outputs):
        return None
    votes = Votes(*(np.array(node.get(f"{PREFIXES[node.operator]}_{name}", ())) for name in LEAF_FIELDS))
    labels = node.get("classlabels_strings") or node.get("classlabels_int64s", [])
    if not votes.weights.size or (ending := _ending(node, votes, len(labels))) is None:
        return None
    targets = 1 if ending >= Ending.SHARE else len(labels) or node.get("n_targets", 0)
    base = np.array(node.get("base_values") or [0] * targets, np.float32)
    if len(base) != targets or not 0 <= votes.targets.min() <= votes.targets.max() < targets:
        return None
    if not (tables := _tables(node, modes, votes, targets)):
        return None
    if labels and not node.get("base_values") and targets > 2 and not _always_votes(tables["leaves"]):
        return None
    graph, name = node.graph, node.outputs[-1]
    inputs = [node.inputs[0], *(graph.add_constant(f"{name} {part}", x) for part, x in tables.items())]
    inputs.append(graph.add_constant(f"{name} base", base))
    if labels:
        is_text = isinstance(labels[0], str)
        inputs.append(graph.add_constant(f"{name} labels", np.array(labels, object if is_text else np.int64)))
    forest = Node.own("Forest", inputs, name, node, ending=int(ending))
    forest.outputs += node.outputs[:-1]
    return forest


def _ending(node: Node, votes: Votes, classes: int) -> Ending | None:
    after = node.get("post_transform", "NONE")
    if not classes:
        return Ending.NONE if (after, node.get("aggregate_function", "SUM")) == ("NONE", "SUM") else None
    if classes > 2:
        return Ending[after] if after in ("NONE", "SOFTMAX", "LOGISTIC") else None
    forms = {("NONE", False): Ending.SHARE, ("LOGISTIC", True): Ending.ODDS}
    return forms.get((after, bool(votes.weights.min() < 0))) if classes == 2 else None


def _always_votes(leaves: Tensor) -> bool:
    """Else a class that got no vote, which cannot win, might have the largest sum."""
    return bool(leaves.min() >= 0 and leaves.max(1).min() > 0)


def _tables(node: Node, modes: Tensor, votes: Votes, targets: int) -> dict[str, Tensor] | None:
    """As runtime/kernels/forest.h has them."""

    def column(name: str, dtype: type = np.int64) -> Tensor:
        return np.array(node.get(f"nodes_{name}") or [0] * len(modes), dtype)

    trees, is_leaf = column("treeids"), modes == "LEAF"
    keys = (trees << 32) + column("nodeids")
    order = np.argsort(keys)

    def found(its_trees: Tensor, ids: Tensor) -> Tensor:
        return np.asarray(order[np.searchsorted(keys, (its_trees << 32) + ids, sorter=order)])

    starts = np.r_[True, trees[1:] != trees[:-1]]
    tree_of, voters = np.cumsum(starts) - 1, found(votes.trees, votes.nodes)
    first = np.full(np.count_nonzero(starts), targets - 1)
    np.minimum.at(first, tree_of[voters], votes.targets)
    width = 1 if np.array_equal(first[tree_of[voters]], votes.targets) else targets
    first *= width == 1
    cells = voters * width + votes.targets - first[tree_of[voters]]
    if len(np.unique(cells)) < len(cells) or 4 * width * len(modes) > 2**30:
        return None
    by_node = np.zeros((len(modes), width), np.float32)
    by_node.flat[cells] = votes.weights
    leaves, leaf_of = np.unique(by_node[is_leaf], axis=0, return_inverse=True)
    places = np.cumsum(~is_leaf) - 1
    places[is_leaf] = ~leaf_of.ravel()

    thresholds = column("values", np.float32)[~is_leaf]
    is_strict = modes[~is_leaf] == "BRANCH_LT"
    after = [places[found(trees[~is_leaf], column(f"{side}nodeids")[~is_leaf])] for side in ("false", "true")]
    turns_back = any(((each >= 0) & (each <= places[~is_leaf])).any() for each in after)
    is_larger = leaves.nbytes > NODE_BYTES * len(modes) + VOTE_BYTES * len(cells)
    if turns_back or is_larger or np.isneginf(thresholds[is_strict]).any():
        return None
    thresholds[is_strict] = np.nextafter(thresholds[is_strict], np.float32(-np.inf))
    features = (2 * column("featureids") + (column("missing_value_tracks_true") == 1))[~is_leaf]
    return {
        "trees": np.stack([places[starts], first], 1).astype(np.int32),
        "splits": np.stack([features, thresholds.view(np.int32), *after], 1).astype(np.int32),
        "leaves": leaves,
    }
