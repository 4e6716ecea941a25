"""Outputs that score classes or tokens: which they are, and how far their rankings and distributions moved."""

import re
from dataclasses import dataclass

import numpy as np
import onnx

from ortsmith.models.cases.values import Tensor
from ortsmith.models.graph.protos import nested_nodes, subgraphs

SCORES = re.compile(r"logit|score|prob|softmax|class|pred", re.IGNORECASE)
FEATURES = re.compile(r"embed|feat|hidden|pool|state|attention|attn|present|box|latent", re.IGNORECASE)
NORMALIZING = {"Softmax", "LogSoftmax", "LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}
DENSE = {"Gemm", "MatMul"}
# What may stand between a last layer and its output.
TRAILING = {"Add", "Cast", "DequantizeLinear", "Flatten", "Identity", "QuantizeLinear", "Reshape", "Sigmoid", "Squeeze"}
SMALLEST_PROBABILITY = 1e-12


def score_outputs(model: onnx.ModelProto) -> list[str]:
    """Going by their names, and else by whether a softmax or a dense layer gives them."""
    makers = {name: node for node in nested_nodes(model.graph.node) for name in node.output}

    def is_scored(name: str, kinds: set[str], depth: int = 6) -> bool:
        if not depth or not (node := makers.get(name)):
            return False
        if node.op_type == "If":
            sources = [body.output[list(node.output).index(name)].name for body in subgraphs(node)]
        else:
            sources = list(node.input) if node.op_type in TRAILING else []
        return node.op_type in kinds or any(is_scored(each, kinds, depth - 1) for each in sources)

    return [
        each.name
        for each in model.graph.output
        if not FEATURES.search(each.name) and (SCORES.search(each.name) or is_scored(each.name, NORMALIZING | DENSE))
    ]


@dataclass
class Mean:
    """Over the rows of all cases."""

    total: float = 0
    count: int = 0

    def add(self, values: Tensor) -> None:
        self.total += float(values.sum())
        self.count += values.size

    @property
    def value(self) -> float | None:
        return self.total / self.count if self.count else None


def top_k_overlap(actual: Tensor, expected: Tensor, k: int) -> Tensor:
    """For each row. With `k` at the row's length nothing could fail, so it stays below."""
    k = min(k, expected.shape[-1] - 1)
    ours, theirs = (np.argsort(each, -1, kind="stable")[..., -k:] for each in (actual, expected))
    both = np.sort(np.concatenate([ours, theirs], -1), -1)
    return np.asarray((both[..., 1:] == both[..., :-1]).sum(-1) / k)


def kl_divergences(actual: Tensor, expected: Tensor) -> Tensor:
    """For each row. Rows are probabilities if the expected ones add up to 1, and logits otherwise."""
    are_probabilities = bool(expected.min() >= 0 and np.allclose(expected.sum(-1, np.float64), 1, atol=0.01))

    def logs(rows: Tensor) -> Tensor:
        rows = np.nan_to_num(rows.astype(np.float64), neginf=-1e30, posinf=1e30)
        rows = np.log(np.maximum(rows, SMALLEST_PROBABILITY)) if are_probabilities else rows
        rows -= rows.max(-1, keepdims=True)
        return np.asarray(rows - np.log(np.exp(rows).sum(-1, keepdims=True)))

    theirs = logs(expected)
    return np.asarray(np.maximum((np.exp(theirs) * (theirs - logs(actual))).sum(-1), 0))
