"""Every format, and which of them a target gets."""

from collections.abc import Collection

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, Target
from ortsmith.formats.aar.format import Aar
from ortsmith.formats.arrays import Arrays
from ortsmith.formats.format import Format
from ortsmith.formats.shared import Shared
from ortsmith.formats.static.format import Static
from ortsmith.formats.wheel.format import Wheel
from ortsmith.plan.plan import PlannedModel, PlannedTarget

# Of those that a project can link, it gets the first unless it names another.
FORMATS: dict[str, Format] = {each.name: each for each in (Shared(), Static(), Wheel(), Aar(), Arrays())}


def formats_of(planned: PlannedTarget) -> list[Format]:
    return [FORMATS[name] for name in planned.formats]


def asked_formats(config: Config) -> list[Format]:
    return [each for each in FORMATS.values() if each.is_asked(config)]


def with_formats(planned: PlannedTarget, config: Config) -> PlannedTarget:
    """A target that no form of the runtime exists for gets the shared library."""
    chosen = [each for each in asked_formats(config) if each.applies_to(planned.target)]
    built = {
        each.name: (each.key(planned.target, config), code_key(each.__module__))
        for each in chosen
        if each.replaces_shared
    }
    names = {each.name for each in chosen}
    if not built or any(each.needs_shared for each in chosen):
        names.add(Shared.name)
    ingredients = planned.ingredients | ({"formats": key_of(built)} if built else {})
    return planned.model_copy(
        update={"ingredients": ingredients, "formats": tuple(filter(names.__contains__, FORMATS))}
    )


def check_formats(loaded: LoadedConfig, targets: Collection[Target], models: Collection[PlannedModel]) -> None:
    where = loaded.where("build", "formats")
    for each in asked_formats(loaded.config):
        if not any(map(each.applies_to, targets)):
            possible = ", ".join(name for name, target in TARGETS.items() if each.applies_to(target))
            raise OrtsmithError(f"{where}: `{each.name}` needs one of these in `targets`: {possible}.")
        if each.replaces_shared and loaded.config.build.engine != "fast":
            raise OrtsmithError(f"{where}: only the fast engine makes `{each.name}`. Remove `build.engine`.")
    for each in FORMATS.values():
        each.check(loaded, models)
