"""Kernels that the stock wheel has and a target's minimal build lacks."""

from collections.abc import Iterable

from ortsmith.errors import OrtsmithError
from ortsmith.operators.required import CONTRIB, ML, Operator
from ortsmith.targets import Family

NOT_IN_MINIMAL_BUILDS = {
    (ML, "TreeEnsemble"): "Export the model with ai.onnx.ml opset 3, which uses TreeEnsembleRegressor or -Classifier.",
    (CONTRIB, "MatMulFpQ4"): "Quantize to MatMulNBits instead.",
}


def only_family(operator: Operator) -> Family | None:
    """The one kind of processor that has a kernel for it, if the other has none."""
    if operator.domain == "com.microsoft.nchwc":
        return "x86"
    if operator.domain == "com.ms.internal.nhwc" or (operator.domain, operator.name) == (CONTRIB, "NhwcFusedConv"):
        return "arm"
    return None


def check_available(operators: Iterable[Operator], families: Iterable[Family], where: str) -> None:
    wanted = set(families)
    for operator in operators:
        if remedy := NOT_IN_MINIMAL_BUILDS.get((operator.domain, operator.name)):
            raise OrtsmithError(f"{where}: minimal builds of ONNX Runtime cannot run `{operator.name}`. {remedy}")
        if (family := only_family(operator)) and (others := wanted - {family}):
            raise OrtsmithError(
                f"{where}: `{operator}` has a kernel only on {family}, not on {', '.join(sorted(others))}. "
                f"It comes from a graph optimized on {family}: use the model as it was exported, or drop that target."
            )
