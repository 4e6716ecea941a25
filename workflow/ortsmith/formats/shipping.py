"""Putting a target's runtime in its shipped folder, in each of its formats."""

from pathlib import Path

from ortsmith.formats.finders import finder_files
from ortsmith.formats.registry import asked_formats, formats_of
from ortsmith.formats.shared import Shared
from ortsmith.plan.results import Draft, Results
from ortsmith.plan.shipment import Shipment


def shipped_outputs(results: Results, target: str) -> list[Path]:
    """The files of a shipped folder that are known from the plan, besides the manifest."""
    formats = formats_of(results.plan.targets[target])
    return [
        *(path for each in formats for path in each.outputs(results.shipped(target))),
        *results.shipped_files(target),
    ]


def bundles(results: Results) -> list[Path]:
    return [path for each in asked_formats(results.plan.config) for path in each.bundles(results)]


def ship_formats(shipment: Shipment, draft: Draft) -> None:
    """The models must be in the draft."""
    source, shipped, formats = shipment.runtime, shipment.shipped, formats_of(shipment.planned)
    linkings = [linking for each in formats if (linking := each.linking(shipment))]
    is_linked = any(linking.libraries for linking in linkings)
    left_out = [] if Shared.name in shipment.planned.formats else [source.library, source.symbols]
    left_out += [] if is_linked else [source.shipped / "include"]
    symbols = shipment.results.symbols(shipment.name)
    places = {path: shipped.folder / path.relative_to(source.shipped) for path in source.shipped.rglob("*")}
    places |= {path: symbols.with_name(path.name) for path in source.folder.glob("*.debug")}
    for path, place in places.items():
        if path.is_file() and not any(map(path.is_relative_to, left_out)):
            draft.copy(path, place)
    if is_linked and shipment.target.has_finders:
        for name, text in finder_files(shipment.plan.config.onnxruntime, linkings).items():
            draft.write_text(shipped.folder / name, text)
    for each in formats:
        each.ship(shipment, draft)
