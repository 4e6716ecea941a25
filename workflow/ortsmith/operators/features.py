"""Which optional parts of ONNX Runtime a set of operators needs."""

from collections.abc import Collection

from ortsmith.operators.element_types import is_float8
from ortsmith.operators.required import ML, ONNX, Operator, RequiredOperators
from ortsmith.outcomes import Features, TypeSupport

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


def is_contrib(operator: Operator) -> bool:
    if operator.domain != ONNX:
        return operator.domain != ML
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
