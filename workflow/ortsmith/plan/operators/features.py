"""Which optional parts of ONNX Runtime a set of operators needs, and which operators a minimal build lacks."""

from collections.abc import Collection, Iterable

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import Family
from ortsmith.plan.operators.element_types import is_float8
from ortsmith.plan.operators.required import BLOCKED, CONTRIB, ML, ONNX, OWN, Operator, RequiredOperators
from ortsmith.plan.requirement import Features, TypeSupport

# In the standard domain but registered with the contrib kernels, up to this opset or (None) in all.
CONTRIB_IN_ONNX_DOMAIN = {
    "Affine": None,
    "Crop": None,
    "DynamicSlice": None,
    "ImageScaler": None,
    "LayerNormalization": 16,
    "MeanVarianceNormalization": 8,
    "ParametricSoftplus": None,
    "Scale": None,
    "ScaledTanh": None,
    "SimplifiedLayerNormalization": None,
    "ThresholdedRelu": 9,
}
OPTIONAL_OPERATORS = {"Optional", "OptionalGetElement", "OptionalHasElement"}

NOT_IN_MINIMAL_BUILDS = {
    (ML, "TreeEnsemble"): "Export the model with ai.onnx.ml opset 3, which uses TreeEnsembleRegressor or -Classifier.",
    (CONTRIB, "MatMulFpQ4"): "Quantize to MatMulNBits instead.",
}


def is_contrib(operator: Operator) -> bool:
    if operator.domain != ONNX:
        return operator.domain not in (ML, OWN)
    last = CONTRIB_IN_ONNX_DOMAIN.get(operator.name, 0)
    return last is None or operator.opset <= last


def features_needed(required: RequiredOperators, support: Collection[TypeSupport] = ()) -> Features:
    names = {operator.name for operator in required}
    return Features(
        ml_ops="maps" in support or any(operator.domain == ML for operator in required),
        contrib_ops=any(map(is_contrib, required)),
        sparse="sparse" in support or "SparseToDenseMatMul" in names,
        optional="optional" in support or bool(names & OPTIONAL_OPERATORS),
        float8="float8" in support or any(is_float8(name) for use in required.types for name in use.types),
    )


def only_family(operator: Operator) -> Family | None:
    """The one kind of processor that has a kernel for it, if the other has none."""
    if operator.domain == BLOCKED:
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
