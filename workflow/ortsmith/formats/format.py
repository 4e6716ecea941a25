"""What a shipping format is. Planning imports every format, so each imports its slow parts when it needs them."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.formats.finders import Linking
from ortsmith.plan.manifest import Manifest, ShippedFolder, Verification
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.results import Draft, Results
from ortsmith.plan.shipment import Shipment

if TYPE_CHECKING:
    from ortsmith.evaluation.devices.device import Device
    from ortsmith.runtime.fast.engine import Product


class Format:
    name: ClassVar[str]
    replaces_shared: ClassVar[bool] = False
    """The fast engine makes it as another form of the runtime, so a target that has it needs no shared library."""
    needs_shared: ClassVar[bool] = False
    verified_files: ClassVar[tuple[str, ...]] = ()
    """Those that `verify` gives a verdict on."""

    def is_asked(self, config: Config) -> bool:
        return self.name in config.build.formats

    def applies_to(self, target: Target) -> bool:
        return True

    def check(self, loaded: LoadedConfig, models: Collection[PlannedModel]) -> None:
        """Refuses the settings that do not go with it, or with its absence."""

    def key(self, target: Target, config: Config) -> object:
        """What its product depends on, besides the runtime and the format's code."""
        return None

    def environments(self, target: Target, config: Config) -> list[str]:
        return []

    def fetch(self, target: Target, plan: Plan) -> None:
        """Downloads what else it needs, for nodes without network."""

    def product(self) -> "Product | None":
        return None

    def outputs(self, shipped: ShippedFolder) -> list[Path]:
        """Those of its files that users may ask Snakemake for."""
        return []

    def ship(self, shipment: Shipment, draft: Draft) -> None:
        """Writes what the runtime's folder does not have. The models are in the draft."""

    def languages(self, target: Target) -> tuple[str, ...]:
        """Those that applications use it from. The README has a program in each."""
        return ()

    def linking(self, shipment: Shipment) -> Linking | None:
        """How C and C++ projects take it in."""
        return None

    def verify(self, shipment: Shipment, manifest: Manifest, device: "Device") -> dict[str, Verification]:
        """By file. Called for each of the target's devices."""
        return {}

    def verify_here(self, shipment: Shipment, manifest: Manifest) -> dict[str, Verification]:
        """For files that only this machine, or its emulator, can run."""
        return {}

    def bundles(self, results: Results) -> list[Path]:
        """Its files that hold several targets. They lie in a folder of their own below `results/`."""
        return []

    def bundle(self, shipments: Sequence[Shipment], draft: Draft) -> None:
        """Writes those."""
