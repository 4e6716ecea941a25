"""Times every shipped model of one target, on each real device that runs it."""

import logging

from ortsmith.base.errors import OrtsmithError
from ortsmith.evaluation.bench.measure import measure_device
from ortsmith.evaluation.bench.readiness import NotReady
from ortsmith.evaluation.bench.timings import Benchmarks
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.devices.selection import devices_for
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.pipeline.publishing.outdated import withdraw_measurements
from ortsmith.plan.manifest import Manifest

log = logging.getLogger(__name__)


def benchmark(job: Job) -> None:
    withdraw_measurements(job.results, job.wildcard)
    with Ledger.of_benchmarks(job.results, job.wildcard).replacing() as draft:
        _benchmark(job).write(draft.at(job.results.benchmarks(job.wildcard)))


def _benchmark(job: Job) -> Benchmarks:
    manifest = Manifest.read(job.results.shipped(job.wildcard).manifest)
    timed, skipped = [], None
    for reserved in devices_for(job.shipment, manifest.runtime.needs):
        with reserved as device:
            if device.emulated:
                skipped = "it is emulated, which says nothing about a device's speed"
                continue
            try:
                timed.append(measure_device(job.shipment, manifest, device))
            except NotReady as error:
                if not isinstance(device, LocalDevice):
                    raise OrtsmithError(f"{job.wildcard}: {error}. Run again later, or change the limit.") from error
                # Nobody asked for this machine by name, so its battery does not cost them the report.
                skipped = str(error)
                log.warning("%s is not timed here: %s.", job.wildcard, skipped)
    if not timed and not skipped:
        skipped = "this machine cannot run it"
    return Benchmarks(target=job.wildcard, settings=job.plan.config.benchmark, skipped=skipped, devices=tuple(timed))
