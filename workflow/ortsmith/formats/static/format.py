"""`static`, as planning and shipping see it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ortsmith.config.targets import Target
from ortsmith.formats.finders import Linking, imported_library, system_libraries
from ortsmith.formats.format import Format
from ortsmith.plan.manifest import Manifest, Verification
from ortsmith.plan.runtime import ARCHIVE, Runtime
from ortsmith.plan.shipment import Shipment

if TYPE_CHECKING:
    from ortsmith.evaluation.devices.device import Device
    from ortsmith.runtime.fast.engine import Product


class Static(Format):
    name = "static"
    replaces_shared = True
    verified_files = (f"lib/{ARCHIVE}",)

    def applies_to(self, target: Target) -> bool:
        return target.is_elf

    def product(self) -> "Product":
        from ortsmith.formats.static.archive import Archive

        return Archive()

    def languages(self, target: Target) -> tuple[str, ...]:
        return ("c", "cpp")

    def linking(self, shipment: Shipment) -> Linking:
        system = system_libraries(Runtime.read(shipment.runtime.record).needs)
        cmake = imported_library(self.name, ARCHIVE, f'INTERFACE_LINK_LIBRARIES "{";".join(system)}"')
        return Linking(self.name, cmake, " ".join([f"${{libdir}}/{ARCHIVE}", *(f"-l{name}" for name in system)]))

    def verify(self, shipment: Shipment, manifest: Manifest, device: "Device") -> dict[str, Verification]:
        from ortsmith.evaluation.runner.runner import Runner
        from ortsmith.evaluation.verify.verdicts import verify_with

        # It was linked when it was built, since a machine that restores runtimes has no linker.
        runner = replace(Runner.of_shipped(shipment, device), library=shipment.runtime.linked_archive)
        return dict.fromkeys(self.verified_files, verify_with(runner, shipment, manifest, self.name))
