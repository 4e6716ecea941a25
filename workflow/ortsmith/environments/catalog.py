"""The environments by name, as the rules know them."""

from ortsmith.config.schema import Config
from ortsmith.environments import conda, converter, training
from ortsmith.formats.choice import Formats
from ortsmith.plan import Plan
from ortsmith.platforms import platform_of
from ortsmith.targets import Target, host_target

CONVERTER = "converter"


def build_environments(target: Target, config: Config) -> list[str]:
    pythons = [python.environment for python in Formats.of(target, config).pythons]
    return [CONVERTER, *platform_of(target, config).environments, *pythons]


def search_environments(plan: Plan) -> list[str]:
    """Transforms may need a runtime for this machine, and Valgrind for the NCHWc layout."""
    host = host_target()
    valgrind = ["valgrind"] if host.name == "linux-x86_64" else []
    return [CONVERTER, *platform_of(host, plan.config).environments, *valgrind]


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
