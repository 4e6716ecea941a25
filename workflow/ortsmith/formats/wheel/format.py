"""`wheel`, as planning and shipping see it."""

from collections.abc import Collection
from typing import TYPE_CHECKING, get_args

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.build import PythonVersion
from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.formats.format import Format
from ortsmith.plan.manifest import Manifest, Verification
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.python import OWN_PYTHON, pythons_for

if TYPE_CHECKING:
    from ortsmith.runtime.fast.engine import Product


class Wheel(Format):
    name = "wheel"
    replaces_shared = True

    def applies_to(self, target: Target) -> bool:
        return target.name in ("linux-x86_64", "linux-aarch64")

    def check(self, loaded: LoadedConfig, models: Collection[PlannedModel]) -> None:
        build, where = loaded.config.build, loaded.where("build", "formats")
        if not self.is_asked(loaded.config):
            if build.python_versions:
                raise OrtsmithError(f"{loaded.where('build', 'python_versions')}: add `wheel` to `build.formats`.")
        elif not build.exceptions:
            raise OrtsmithError(
                f"{loaded.where('build', 'exceptions')}: Python's bindings report errors as exceptions. "
                "Set it to true, or take `wheel` out of `build.formats`."
            )
        elif build.kind == "full" or any(model.settings.training for model in models):
            raise OrtsmithError(
                f"{where}: a `wheel` is only for inference on `.ort` files, so goes with neither `training` nor "
                "`build.kind: full`. Make it with a config of its own."
            )
        elif not build.python_versions and OWN_PYTHON not in get_args(PythonVersion):
            raise OrtsmithError(
                f"{where}: a `wheel` cannot be made for Python {OWN_PYTHON}, which runs ortsmith. "
                f"Set `build.python_versions` to any of {', '.join(get_args(PythonVersion))}."
            )

    def key(self, target: Target, config: Config) -> object:
        return [python.key for python in pythons_for(target, config)]

    def environments(self, target: Target, config: Config) -> list[str]:
        return [python.environment for python in pythons_for(target, config)]

    def fetch(self, target: Target, plan: Plan) -> None:
        from ortsmith.formats.wheel.bindings import headers_for

        for python in pythons_for(target, plan.config):
            headers_for(python, plan)

    def product(self) -> "Product":
        from ortsmith.formats.wheel.packing import Wheels

        return Wheels()

    def languages(self, target: Target) -> tuple[str, ...]:
        return ("python",)

    def verify_here(self, shipment: Shipment, manifest: Manifest) -> dict[str, Verification]:
        from ortsmith.formats.wheel.runner import verify_wheels

        return verify_wheels(shipment, manifest)
