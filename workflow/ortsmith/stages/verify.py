"""Runs a target's shipped library on every shipped model, and records the verdict in its manifest."""

import logging

from ortsmith.devices import device_for
from ortsmith.devices.roster import devices_for
from ortsmith.errors import OrtsmithError, changed_during_run
from ortsmith.formats.verification import verify_archive, verify_wheels, with_formats
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.manifest import Manifest, Verification
from ortsmith.publishing.ledger import Ledger
from ortsmith.publishing.outdated import withdraw_measurements
from ortsmith.verify.providers import verify_providers
from ortsmith.verify.verdicts import verify_shipped

SHOWN_PROBLEMS = 20

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    clear_stamps(job.done)
    path, ledger = job.layout.shipped(job.subject).manifest, Ledger.of_shipped(job.layout, job.subject)

    def record(verification: Verification) -> Manifest:
        if not ledger.is_whole():
            raise changed_during_run(str(path.parent))
        manifest = Manifest.read(path).model_copy(update={"verification": verification})
        with ledger.amending() as draft:
            manifest.write(draft.at(path))
        return manifest

    # An interrupted job must not leave an earlier verdict behind, nor a failed one the reports of a pass.
    withdraw_measurements(job.layout, job.subject)
    verification = _verify(job, record(Verification()))
    record(verification)
    for problem in verification.provider_problems:
        log.warning("%s: %s.", job.subject, problem)
    for name, of_format in verification.formats.items():
        if of_format.status == "unverified":
            log.warning("%s/%s is unverified: %s.", job.subject, name, of_format.reason)
    if verification.status == "unverified":
        log.warning("%s is unverified: %s.", job.subject, verification.reason)
    elif verification.status == "failed":
        raise OrtsmithError(_failure(job, verification))


def _verify(job: Job, manifest: Manifest) -> Verification:
    target = job.target.target
    verifications = []
    for reserved in devices_for(job, manifest.runtime.needs):
        with reserved as device:
            verification = with_formats(verify_shipped(job, manifest, device), verify_archive(job, manifest, device))
            providers = verify_providers(job, manifest, device)
            verifications.append(verification.model_copy(update={"providers": providers}))
    if not verifications:
        return Verification(status="unverified", reason=f"nothing here runs it: {device_for(target, job.plan)}")
    first, *others = sorted(verifications, key=lambda verification: verification.status != "failed")
    return with_formats(first.model_copy(update={"others": tuple(others)}), verify_wheels(job, manifest))


def _failure(job: Job, verification: Verification) -> str:
    subject = job.subject
    if not any(verdict.problems for verdict in verification.models.values()):
        name, verification = next(entry for entry in verification.formats.items() if entry[1].status == "failed")
        subject += f"/{name}"
    failed = {slug: verdict for slug, verdict in verification.models.items() if verdict.problems}
    lines = [f"{job.plan.models[slug].where}: {problem}" for slug in failed for problem in failed[slug].problems]
    shipped = job.layout.shipped(job.subject)
    if len(lines) > SHOWN_PROBLEMS:
        lines[SHOWN_PROBLEMS:] = [f"... and {len(lines) - SHOWN_PROBLEMS} more in {shipped.manifest}"]
    remedy = f"Do not ship {shipped.folder}."
    if any(verdict.outputs for verdict in failed.values()):
        remedy += " If the differences are acceptable, set the model's `tolerance`."
    count = f"{len(failed)} of {len(verification.models)} models"
    return "\n".join([f"{subject}: verification failed for {count} on {verification.device}:", *lines, remedy])
