"""The shared library."""

from pathlib import Path

from ortsmith.config.targets import Target
from ortsmith.formats.finders import Linking, imported_library
from ortsmith.formats.format import Format
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.results import Draft
from ortsmith.plan.runtime import LIBRARY, Runtime
from ortsmith.plan.shipment import Shipment


class Shared(Format):
    name = "shared"

    def outputs(self, shipped: ShippedFolder) -> list[Path]:
        return [shipped.library, *shipped.loaders]

    def ship(self, shipment: Shipment, draft: Draft) -> None:
        if (soname := _soname(shipment)) != LIBRARY:
            draft.at(shipment.shipped.library.with_name(soname)).symlink_to(LIBRARY)

    def languages(self, target: Target) -> tuple[str, ...]:
        return ("js",) if target.binary == "wasm" else ("c", "cpp")

    def linking(self, shipment: Shipment) -> Linking:
        library = shipment.shipped.library
        if shipment.target.system == "windows":
            linked = f'IMPORTED_IMPLIB "${{_onnxruntime}}/lib/{library.stem}.lib"'
        else:
            linked = f"IMPORTED_SONAME {_soname(shipment)}"
        cmake = imported_library(self.name, library.name, linked)
        return Linking(self.name, cmake, "-L${libdir} -lonnxruntime")


def _soname(shipment: Shipment) -> str:
    """The name that a linked program asks the loader for."""
    return Runtime.read(shipment.runtime.record).soname or LIBRARY
