"""Runs a target's shipped library on every shipped model, and records the verdict in its manifest."""

import logging

from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.devices.selection import device_for, devices_for
from ortsmith.evaluation.verify.providers import verify_providers
from ortsmith.evaluation.verify.verdicts import verify_on, verify_shipped
from ortsmith.formats.registry import formats_of
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.publishing.outdated import withdraw_measurements
from ortsmith.plan.manifest import Manifest, Verification
from ortsmith.plan.results import clear_stamps
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.platforms.registry import platform_of

SHOWN_PROBLEMS = 20

log = logging.getLogger(__name__)


def verify(job: Job) -> None:
    clear_stamps(job.done)
    path, ledger = job.results.shipped(job.wildcard).manifest, Ledger.of_shipped(job.results, job.wildcard)

    def record(verification: Verification) -> Manifest:
        if not ledger.is_whole():
            raise changed_during_run(str(path.parent))
        manifest = Manifest.read(path).model_copy(update={"verification": verification})
        with ledger.amending() as draft:
            manifest.write(draft.at(path))
        return manifest

    # An interrupted job must not leave an earlier verdict behind, nor a failed one the reports of a pass.
    withdraw_measurements(job.results, job.wildcard)
    verification = _verify(job.shipment, record(Verification()))
    record(verification)
    for problem in verification.provider_problems:
        log.warning("%s: %s.", job.wildcard, problem)
    for name, of_format in verification.formats.items():
        if of_format.status == "unverified":
            log.warning("%s/%s is unverified: %s.", job.wildcard, name, of_format.reason)
    if verification.status == "unverified":
        log.warning("%s is unverified: %s.", job.wildcard, verification.reason)
    elif verification.status == "failed":
        raise OrtsmithError(_failure(job, verification))


def verify_emulated(job: Job) -> None:
    """For `ortsmith.api`: the wildcard is a target and a processor. It changes no shipped file."""
    name, _, processor = job.wildcard.partition(" ")
    emulator = platform_of(job.plan.targets[name].target, job.plan.config).emulator(job.plan.cache)
    if isinstance(emulator, str):
        raise OrtsmithError(f"nothing here emulates {name}: {emulator}.")
    verify_on(QemuDevice(emulator.command(processor)), job.plan, name, job.threads).write(job.done)


def _verify(shipment: Shipment, manifest: Manifest) -> Verification:
    formats, verifications = formats_of(shipment.planned), []
    for reserved in devices_for(shipment, manifest.runtime.needs):
        with reserved as device:
            verification = verify_shipped(shipment, manifest, device)
            for each in formats:
                verification = verification.with_formats(each.verify(shipment, manifest, device))
            providers = verify_providers(shipment, manifest, device)
            verifications.append(verification.model_copy(update={"providers": providers}))
    if not verifications:
        reason = f"nothing here runs it: {device_for(shipment.target, shipment.plan)}"
        return Verification(status="unverified", reason=reason)
    first, *others = sorted(verifications, key=lambda verification: verification.status != "failed")
    verification = first.model_copy(update={"others": tuple(others)})
    for each in formats:
        verification = verification.with_formats(each.verify_here(shipment, manifest))
    return verification


def _failure(job: Job, verification: Verification) -> str:
    name = job.wildcard
    if not any(verdict.problems for verdict in verification.models.values()):
        file, verification = next(entry for entry in verification.formats.items() if entry[1].status == "failed")
        name += f"/{file}"
    failed = {slug: verdict for slug, verdict in verification.models.items() if verdict.problems}
    lines = [f"{job.plan.models[slug].where}: {problem}" for slug in failed for problem in failed[slug].problems]
    shipped = job.results.shipped(job.wildcard)
    if len(lines) > SHOWN_PROBLEMS:
        lines[SHOWN_PROBLEMS:] = [f"... and {len(lines) - SHOWN_PROBLEMS} more in {shipped.manifest}"]
    remedy = f"Do not ship {shipped.folder}."
    if any(verdict.outputs for verdict in failed.values()):
        remedy += " If the differences are acceptable, set the model's `tolerance`."
    count = f"{len(failed)} of {len(verification.models)} models"
    return "\n".join([f"{name}: verification failed for {count} on {verification.device}:", *lines, remedy])
