"""What execution providers, and Android, change in a target's requirement."""

from ortsmith.config.schema import Config
from ortsmith.errors import OrtsmithError
from ortsmith.outcomes import Requirement
from ortsmith.targets import Target

SYSTEMS = {"xnnpack": ("linux", "android"), "nnapi": ("android",), "qnn": ("android",)}


def for_target(requirement: Requirement, target: Target, config: Config) -> Requirement:
    """The reducer itself keeps the operators that a provider's layout changes insert, in any extended build."""
    if target.system == "android" and requirement.features.float8:
        raise OrtsmithError(f"targets: a model uses float8 values, which ONNX Runtime leaves out on {target.name}.")
    providers = {name: True for name in config.build.accelerators if target.system in SYSTEMS[name]}
    if not providers:
        return requirement
    # Their channels-last operators are among the contrib ones.
    features = requirement.features.model_copy(update=providers | {"contrib_ops": True})
    return requirement.model_copy(update={"features": features})
