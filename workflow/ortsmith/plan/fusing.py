"""Which models and targets get ortsmith's own kernels."""

from collections.abc import Iterable

from ortsmith.config.models import ModelSettings
from ortsmith.config.schema import Config, release_of
from ortsmith.config.targets import Family, Target

FUSING_LEVELS = ("extended", "all")
"""The lower ones promise ONNX's own operators."""
FIRST_RELEASE = (1, 21)
"""The kernels have never been built into an older ONNX Runtime."""


def fusing_families(config: Config, model: ModelSettings, targets: Iterable[Target]) -> list[Family]:
    """Providers and the optimizers of a full build look for ONNX's operators, and training exports them."""
    build, level = config.build, model.convert.level or config.convert.level
    if model.training or any(step.portable for step in model.optimize) or level not in FUSING_LEVELS:
        return []
    if config.convert.style != "Fixed" or build.kind == "full" or build.engine != "fast":
        return []
    if release_of(config.onnxruntime) < FIRST_RELEASE:
        return []
    able = {(target.family, target.has_own_kernels) for target in targets}
    return sorted(family for family, _ in able if (family, False) not in able)
