"""Which formats a target gets. Part of planning."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self, get_args

from ortsmith.config.build import PythonVersion
from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.environments.python import Python
from ortsmith.errors import OrtsmithError
from ortsmith.keys import key_of
from ortsmith.plan import PlannedModel, PlannedTarget
from ortsmith.targets import TARGETS, Target

OWN_PYTHON = "{}.{}".format(*sys.version_info)
INGREDIENT = "formats"
ELF_TARGETS = tuple(name for name, target in TARGETS.items() if target.is_elf)
WHEEL_TARGETS = ("linux-x86_64", "linux-aarch64")


@dataclass(frozen=True)
class Formats:
    shared: bool
    static: bool
    pythons: tuple[Python, ...]
    """Each gets a wheel."""

    @classmethod
    def of(cls, target: Target, config: Config) -> Self:
        """A target that none of the formats exists for gets the shared library."""
        asked = set(config.build.formats)
        static = "static" in asked and target.name in ELF_TARGETS
        versions = config.build.python_versions or [OWN_PYTHON]
        wheel = "wheel" in asked and target.name in WHEEL_TARGETS
        pythons = tuple(Python(version, target.machine) for version in sorted(set(versions)) if wheel)
        in_aar = "aar" in asked and target.system == "android"
        return cls("shared" in asked or in_aar or not (static or wheel), static, pythons)

    @classmethod
    def of_planned(cls, planned: PlannedTarget, config: Config) -> Self:
        """A runtime that only serves a search has no other format, whatever the config ships."""
        return cls.of(planned.target, config) if INGREDIENT in planned.ingredients else cls(True, False, ())


def with_formats(planned: PlannedTarget, config: Config) -> PlannedTarget:
    formats = Formats.of(planned.target, config)
    if not (formats.static or formats.pythons):
        return planned
    key = key_of(formats.static, [python.key for python in formats.pythons])
    return planned.model_copy(update={"ingredients": planned.ingredients | {INGREDIENT: key}})


def array_name(slug: str) -> str:
    """A model's name in C and CMake."""
    return re.sub(r"\W", lambda match: "_" if match[0].isascii() else f"u{ord(match[0]):x}", slug, flags=re.ASCII)


def check_formats(loaded: LoadedConfig, targets: Collection[Target], models: Collection[PlannedModel]) -> None:
    build, where = loaded.config.build, loaded.where("build", "formats")
    for name, possible in (("static", ELF_TARGETS), ("wheel", WHEEL_TARGETS)):
        if name not in build.formats:
            continue
        if not any(target.name in possible for target in targets):
            raise OrtsmithError(f"{where}: `{name}` needs one of these in `targets`: {', '.join(possible)}.")
        if build.engine != "fast":
            raise OrtsmithError(f"{where}: only the fast engine makes `{name}`. Remove `build.engine`.")
    if "wheel" in build.formats and not build.exceptions:
        raise OrtsmithError(
            f"{loaded.where('build', 'exceptions')}: Python's bindings report errors as exceptions. "
            "Set it to true, or take `wheel` out of `build.formats`."
        )
    if "wheel" in build.formats and (build.kind == "full" or any(model.settings.training for model in models)):
        raise OrtsmithError(
            f"{where}: a `wheel` is only for inference on `.ort` files, so goes with neither `training` nor "
            "`build.kind: full`. Make it with a config of its own."
        )
    if "wheel" in build.formats and not build.python_versions and OWN_PYTHON not in get_args(PythonVersion):
        raise OrtsmithError(
            f"{where}: a `wheel` cannot be made for Python {OWN_PYTHON}, which runs ortsmith. "
            f"Set `build.python_versions` to any of {', '.join(get_args(PythonVersion))}."
        )
    if build.python_versions and "wheel" not in build.formats:
        raise OrtsmithError(f"{loaded.where('build', 'python_versions')}: add `wheel` to `build.formats`.")
    embedded: dict[str, PlannedModel] = {}
    for model in models if build.embed_models else ():
        name = array_name(model.slug)
        if (other := embedded.setdefault(name, model)) is not model:
            raise OrtsmithError(
                f"{model.where}: this model and {other.name} would both be `{name}` in C. Rename one of them."
            )
