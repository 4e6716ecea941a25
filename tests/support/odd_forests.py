"""Seeded tree ensembles, in each form that ortsmith's kernel takes."""

from collections import defaultdict

import numpy as np
from onnx import TensorProto

FEATURES, TREES = 5, 40
FORMS = {
    "one target": ("target", 1, "NONE"),
    "targets": ("target", 3, "NONE"),
    "share": ("class", 2, "NONE"),
    "odds": ("class", 2, "LOGISTIC"),
    "votes": ("class", 4, "NONE"),
    "softmax": ("class", 3, "SOFTMAX"),
    "logistic": ("class", 3, "LOGISTIC"),
}


def forest(g):
    """The scores of every form side by side, each with its labels."""
    x = g.input(g.pick(1, 7, 300), FEATURES)
    g.inputs[x][:] = np.where(g.numbers.random(g.inputs[x].shape) < 0.1, np.nan, g.inputs[x].round(1))
    return g("Concat", *(column for form in FORMS for column in _ensemble(g, x, form)), axis=1)


def _ensemble(g, x, form):
    kind, count, after = FORMS[form]
    lists, is_share = defaultdict(list), form in ("share", "votes")

    def add(prefix, **values):
        for name, value in values.items():
            lists[f"{prefix}_{name}"].append(value)

    for tree in range(TREES):
        splits = g.between(6, 12) if tree else 0
        for node in range(2 * splits + 1):
            mode = g.pick("BRANCH_LEQ", "BRANCH_LT") if node < splits else "LEAF"
            sides = g.chance.sample([2 * node + 1, 2 * node + 2], 2) if node < splits else (0, 0)
            add("nodes", treeids=tree, nodeids=node, modes=mode, truenodeids=sides[0], falsenodeids=sides[1])
            add("nodes", featureids=g.between(0, FEATURES - 1), values=g.between(-9, 9) / 10)
            add("nodes", missing_value_tracks_true=g.between(0, 1))
            voted = {"targets": range(count), "votes": [g.between(0, count - 1)]}.get(
                form, [tree % count * (count > 2)]
            )
            for target in voted if node >= splits else ():
                weight = g.chance.uniform(0, 1 / TREES) if is_share else g.chance.gauss(0, 0.3)
                add(kind, treeids=tree, nodeids=node, ids=target, weights=weight)
    base = {} if is_share else {"base_values": [g.chance.gauss(0, 1) for _ in range(1 if count == 2 else count)]}
    shared = {"domain": "ai.onnx.ml", "post_transform": after, **base, **lists}
    if kind == "target":
        return [g("TreeEnsembleRegressor", x, n_targets=count, **shared)]
    numbers = g.chance.sample(range(9), count)
    labels = {"classlabels_strings": [*map(str, numbers)]} if form == "votes" else {"classlabels_int64s": numbers}
    label, scores = g("TreeEnsembleClassifier", x, results=2, **labels, **shared)
    return [scores, g("Unsqueeze", g("Cast", label, to=TensorProto.FLOAT), g.integers(1))]
