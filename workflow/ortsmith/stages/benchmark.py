"""Times every shipped model of one target, on each real device that runs it."""

import logging

from ortsmith.bench.measure import measure_device
from ortsmith.bench.readiness import NotReady
from ortsmith.bench.results import Benchmarks
from ortsmith.devices import LocalDevice
from ortsmith.devices.roster import devices_for
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.manifest import Manifest
from ortsmith.publishing.ledger import Ledger
from ortsmith.publishing.outdated import withdraw_measurements

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    withdraw_measurements(job.layout, job.subject)
    with Ledger.of_benchmarks(job.layout, job.subject).replacing() as draft:
        _benchmark(job).write(draft.at(job.layout.benchmarks(job.subject)))


def _benchmark(job: Job) -> Benchmarks:
    manifest = Manifest.read(job.layout.shipped(job.subject).manifest)
    timed, skipped = [], None
    for reserved in devices_for(job, manifest.runtime.needs):
        with reserved as device:
            if device.emulated:
                skipped = "it is emulated, which says nothing about a device's speed"
                continue
            try:
                timed.append(measure_device(job, manifest, device))
            except NotReady as error:
                if not isinstance(device, LocalDevice):
                    raise OrtsmithError(f"{job.subject}: {error}. Run again later, or change the limit.") from error
                # Nobody asked for this machine by name, so its battery does not cost them the report.
                skipped = str(error)
                log.warning("%s is not timed here: %s.", job.subject, skipped)
    if not timed and not skipped:
        skipped = "this machine cannot run it"
    return Benchmarks(target=job.subject, settings=job.plan.config.benchmark, skipped=skipped, devices=tuple(timed))
