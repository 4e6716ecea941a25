"""Times every shipped model of one target."""

from ortsmith import files
from ortsmith.bench.measure import measure
from ortsmith.bench.results import Benchmarks, Conditions
from ortsmith.devices import device_for
from ortsmith.errors import OrtsmithError
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.manifest import Manifest
from ortsmith.verify.runner import RunError, Runner


def run(job: Job) -> None:
    clear_stamps(job.done)
    path = job.layout.benchmarks(job.subject)
    files.remove(path)
    _benchmark(job).write(path)


def _benchmark(job: Job) -> Benchmarks:
    device = device_for(job.target.target, job.plan.cache)
    if device is None:
        return Benchmarks(target=job.subject, skipped="this machine cannot run it")
    if device.emulated:
        return Benchmarks(target=job.subject, skipped="it is emulated here, which says nothing about a device's speed")
    shipped, settings = job.layout.shipped(job.subject), job.plan.config.benchmark
    runner = Runner.of_shipped(job, device, Manifest.read(shipped.manifest).session_config)
    models = {}
    for slug, model in job.plan.models.items():
        try:
            models[slug] = measure(runner, shipped.model(slug), job.layout.conversion(model).inputs(0), settings)
        except RunError as error:
            raise OrtsmithError(f"{model.where}: the benchmark on {job.subject} failed: {error}") from error
    conditions = Conditions(device=device.name, cpu=device.cpu, settings=settings)
    return Benchmarks(target=job.subject, conditions=conditions, models=models)
