"""Runs a target's shipped library on every shipped model, and records the verdict in its manifest."""

import logging

from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.devices.selection import device_for, devices_for
from ortsmith.evaluation.verify.outcome import refusal_of, warnings_of
from ortsmith.evaluation.verify.providers import verify_providers
from ortsmith.evaluation.verify.verdicts import verify_on, verify_shipped
from ortsmith.formats.readme.page import write_verdict
from ortsmith.formats.registry import formats_of
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.proxy import verify_by_proxy
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.publishing.outdated import withdraw_measurements
from ortsmith.plan.manifest import Manifest, Verification, rank
from ortsmith.plan.results import clear_stamps
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.emulator import Emulator
from ortsmith.tools.platforms.registry import platform_of

log = logging.getLogger(__name__)


def verify(job: Job) -> None:
    clear_stamps(job.done)
    path, ledger = job.results.shipped(job.wildcard).manifest, Ledger.of_shipped(job.results, job.wildcard)

    def record(verification: Verification) -> Manifest:
        if not ledger.is_whole():
            raise changed_during_run(str(path.parent))
        manifest = Manifest.read(path).model_copy(update={"verification": verification})
        with ledger.amending() as draft:
            return write_verdict(manifest, job.results.shipped(job.wildcard), draft)

    # An interrupted job must not leave an earlier verdict behind, nor a failed one the reports of a pass.
    withdraw_measurements(job.results, job.wildcard)
    shipment = job.shipment
    verification = _verify(shipment, record(Verification()))
    record(verification)
    for warning in warnings_of(shipment, verification):
        log.warning("%s", warning)
    if refusal := refusal_of(shipment, verification):
        raise OrtsmithError(refusal)


def verify_emulated(job: Job) -> None:
    """For `ortsmith.api`: the wildcard is a target and a processor. It changes no shipped file."""
    name, _, processor = job.wildcard.partition(" ")
    emulator = platform_of(job.plan.targets[name].target, job.plan.config).emulator(job.plan.cache)
    if isinstance(emulator, str):
        raise OrtsmithError(f"nothing here emulates {name}: {emulator}.")
    if not isinstance(emulator, Emulator):
        raise OrtsmithError(f"{name} runs under Wine, which cannot pose as another processor. Use a Linux target.")
    verify_on(QemuDevice(emulator.command(processor)), job.plan, name, job.threads).write(job.done)


def _verify(shipment: Shipment, manifest: Manifest) -> Verification:
    formats, verifications = formats_of(shipment.planned), []
    for reserved in devices_for(shipment, manifest.runtime.needs):
        with reserved as device:
            verification = verify_shipped(shipment, manifest, device)
            for each in formats:
                verification = verification.with_formats(each.verify(shipment, manifest, device))
            verifications.append(verification.with_providers(verify_providers(shipment, manifest, device)))
    if not verifications:
        return verify_by_proxy(shipment, manifest, str(device_for(shipment.target, shipment.plan)))
    first, *others = sorted(verifications, key=lambda verification: rank(verification.status))
    verification = first.model_copy(update={"others": tuple(others)})
    for each in formats:
        verification = verification.with_formats(each.verify_here(shipment, manifest))
    return verification
