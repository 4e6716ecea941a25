"""The environments by name, as the rules know them."""

from ortsmith.config.schema import Config
from ortsmith.config.targets import Target, host_target
from ortsmith.formats.registry import formats_of
from ortsmith.plan.plan import Plan, PlannedTarget
from ortsmith.tools.environments import conda, converter, training
from ortsmith.tools.platforms.registry import platform_of

CONVERTER = "converter"


def build_environments(target: Target, config: Config) -> list[str]:
    return [CONVERTER, *platform_of(target, config).environments]


def target_environments(planned: PlannedTarget, config: Config) -> list[str]:
    """With those of its formats."""
    others = (name for each in formats_of(planned) for name in each.environments(planned.target, config))
    return [*build_environments(planned.target, config), *others]


def search_environments(plan: Plan) -> list[str]:
    """A search may need a runtime for this machine."""
    return [CONVERTER, *platform_of(host_target(), plan.config).environments]


def key_of_environment(name: str, plan: Plan) -> str:
    if name == training.TRAINING:
        return training.training_key()
    return converter.converter_key(plan.config.onnxruntime) if name == CONVERTER else conda.environment_key(name)


def install(name: str, plan: Plan) -> None:
    if name == CONVERTER:
        converter.ensure_converter(plan.cache, plan.config.onnxruntime)
    elif name == training.TRAINING:
        training.ensure_training(plan.cache)
    else:
        conda.ensure_environment(name, plan.cache)
