"""Writing the README. It holds no timing, time or path of the build machine, so equal runs give equal bytes."""

from collections.abc import Iterator
from pathlib import Path

from ortsmith.base.keys import file_digest
from ortsmith.evaluation.report.markdown import literal
from ortsmith.formats.readme.interface import read_interface
from ortsmith.formats.readme.programs import LANGUAGES, Usage, templates
from ortsmith.formats.registry import formats_of
from ortsmith.models.cases.values import read_values
from ortsmith.plan.manifest import Manifest, ShippedFolder, Status
from ortsmith.plan.results import Draft
from ortsmith.plan.shipment import Shipment

MOST_PROGRAMS = 10
SECTION = "\n## "
MEANINGS: dict[Status, str] = {
    "not run": "It has not been verified. Run `ortsmith run verify` before you ship it.",
    "failed": "Do not ship this folder.",
    "unverified": "Nothing could run this library, so test it on a device before you ship it.",
    "inconclusive": "No output was wrong, but the inputs that were tried leave something unproven.",
    "proxy": "The models were right on a Linux build with the same operators. This library itself never ran.",
    "passed": "This library ran every model, and the outputs agreed with the original models'.",
}


def usages_of(shipment: Shipment, folder: Path) -> Iterator[Usage]:
    """`folder` is the shipped one, or its draft."""
    for slug, model in shipment.plan.models.items():
        path, case = ShippedFolder(folder).model(slug), shipment.results.conversion(model).inputs(0)
        yield Usage(
            name=model.name,
            file=path.relative_to(folder).as_posix(),
            interface=read_interface(path, read_values(case)),
            session_config=shipment.session_config,
            custom_libraries=[library.name for library in shipment.custom_libraries],
        )


def ship_readme(shipment: Shipment, draft: Draft) -> None:
    """With no verdict yet. The models must be in the draft."""
    shipped, config = shipment.shipped, shipment.plan.config
    spoken = {language for each in formats_of(shipment.planned) for language in each.languages(shipment.target)}
    body = (
        templates()
        .get_template("README.md.jinja")
        .render(
            target=shipment.target,
            version=config.onnxruntime,
            languages={language: title for language, title in LANGUAGES.items() if language in spoken},
            session_config=shipment.session_config,
            models=usages_of(shipment, draft.at(shipped.folder)),
            most_programs=MOST_PROGRAMS,
        )
    )
    draft.write_text(shipped.readme, f"{_head(config.onnxruntime, shipment.name, 'not run')}\n{body}")


def write_verdict(manifest: Manifest, shipped: ShippedFolder, draft: Draft) -> Manifest:
    """Drafts the manifest and the README that repeats its verdict. Returns the manifest, with that file's digest."""
    if shipped.readme.name in manifest.files:
        body = shipped.readme.read_text(encoding="utf-8").partition(SECTION)[2]
        head = _head(manifest.runtime.onnxruntime, manifest.target, manifest.verification.status)
        draft.write_text(shipped.readme, head + "".join(f"{line}\n" for line in _details(manifest)) + SECTION + body)
        digest = file_digest(draft.at(shipped.readme))
        manifest = manifest.model_copy(update={"files": manifest.files | {shipped.readme.name: digest}})
    manifest.write(draft.at(shipped.manifest))
    return manifest


def _head(version: str, target: str, status: Status) -> str:
    return f"# ONNX Runtime {version} for {target}, reduced by ortsmith\n\n**Verdict: {status}.** {MEANINGS[status]}\n"


def _details(manifest: Manifest) -> Iterator[str]:
    verification = manifest.verification
    if verification.status == "not run":
        return
    if verification.device:
        place = "the machine that built it" if verification.device == "local" else literal(verification.device)
        yield f"It ran on {place}{', an emulator' * verification.emulated}. `manifest.json` has the details."
    yield ""
    for slug, model in manifest.models.items():
        problems = verification.models[slug].problems if slug in verification.models else ()
        notes = "".join(f" {literal(note)}" for note in (*problems[:1], *verification.doubts_about(slug)))
        yield f"- {literal(model.name)}: {verification.status_of(slug)}.{notes}"
    yield from (f"- {literal(file)}: {each.status}." for file, each in verification.formats.items())
    yield from (f"- {literal(note)}" for note in (*verification.provider_faults, *verification.unavailable_providers))
