"""`aar`, as planning and shipping see it."""

from collections.abc import Sequence
from pathlib import Path

from ortsmith.base import host
from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.formats.aar.maven import ARTIFACT, METADATA
from ortsmith.formats.format import Format
from ortsmith.plan.results import Draft, Results
from ortsmith.plan.shipment import Shipment


class Aar(Format):
    name = "aar"
    needs_shared = True

    def applies_to(self, target: Target) -> bool:
        return target.system == "android"

    def environments(self, target: Target, config: Config) -> list[str]:
        return ["jdk"] if host.system() == "linux" else []

    def languages(self, target: Target) -> tuple[str, ...]:
        return ("java",)

    def bundles(self, results: Results) -> list[Path]:
        return [results.root / "android" / name for name in (f"{ARTIFACT}.aar", METADATA)]

    def bundle(self, shipments: Sequence[Shipment], draft: Draft) -> None:
        from ortsmith.formats.aar.packing import pack_aar

        pack_aar(shipments, self.bundles(shipments[0].results)[0], draft)
