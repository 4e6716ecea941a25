"""What one set of operators needs and a runtime built for another lacks."""

from collections.abc import Iterator
from itertools import groupby

from ortsmith.models.ort.kernels import kernels, newest_opsets
from ortsmith.models.ort.ort_file import OrtFile
from ortsmith.plan.operators.features import features_needed
from ortsmith.plan.operators.required import Operator, RequiredOperators
from ortsmith.plan.requirement import Features

FEATURE_NAMES = {
    "ml_ops": "support for ai.onnx.ml operators and maps",
    "contrib_ops": "support for contrib operators",
    "sparse": "support for sparse tensors",
    "optional": "support for optional values",
    "float8": "support for float8 types",
    "extended": "an extended minimal build",
    "full": "a full build",
    "custom_ops": "support for custom operators",
    "training": "the training API",
}


def lacking(model: OrtFile, built: RequiredOperators, features: Features) -> list[str]:
    """Empty if a runtime with these operators and features runs the model."""
    return [
        *missing_operators(model.required, built),
        *_missing_features(features_needed(model.required, model.type_support), features),
    ]


def missing_operators(needed: RequiredOperators, built: RequiredOperators) -> Iterator[str]:
    """One line for each operator, for each argument's types and for each mode that `built` does not promise."""
    for operator in needed:
        if not any(_same_kernels(operator, other) for other in built.operators):
            yield f"operator {operator}"
    for argument in sorted(built.limited):
        if needed.needs_all(argument):
            yield f"all types for {argument} of {argument.name}"
    absent = sorted(use for use in needed.types - built.types if use.argument in built.limited)
    for argument, uses in groupby(absent, lambda use: use.argument):
        yield f"{', '.join('/'.join(use.types) for use in uses)} for {argument} of {argument.name}"
    yield from (f"mode {mode.name}" for mode in sorted(built.unused) if needed.needs(mode))


def _missing_features(needed: Features, built: Features) -> Iterator[str]:
    return (FEATURE_NAMES.get(name, name) for name, on in needed if on and not getattr(built, name))


def _same_kernels(needed: Operator, built: Operator) -> bool:
    """A config's opset keeps each kernel whose range holds it, so `12;Add` also serves `7;Add`."""
    if (needed.domain, needed.name) != (built.domain, built.name):
        return False
    if needed.opset > newest_opsets()[needed.domain]:
        return needed == built  # from a newer converter: a kernel with no last opset does not serve later ones
    ranges = [each.opsets for each in kernels().get((needed.domain, needed.name), ()) if needed.opset in each.opsets]
    return all(built.opset in opsets for opsets in ranges) if ranges else needed == built
