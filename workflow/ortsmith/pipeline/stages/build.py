"""Making a target's libraries: its runtime, by a compile or from the cache, and its custom operators."""

from ortsmith.base import files, seals
from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.config.targets import TARGETS
from ortsmith.formats.registry import formats_of
from ortsmith.pipeline.job import Job
from ortsmith.runtime.build import obtain_runtime
from ortsmith.runtime.custom.identity import custom_key
from ortsmith.runtime.custom.libraries import make_library
from ortsmith.runtime.request import BuildRequest
from ortsmith.runtime.store.runtimes import RuntimeStore


def build(job: Job) -> None:
    shipment = job.shipment
    products = [product for each in formats_of(shipment.planned) if (product := each.product())]
    obtain_runtime(BuildRequest.of(shipment), shipment.runtime, products)


def restore(job: Job) -> None:
    folder = job.shipment.runtime.folder
    files.remove(folder)
    if not RuntimeStore.of(job.plan).restore(job.shipment.runtime_key, folder):
        raise OrtsmithError(f"{job.wildcard}: the runtime left the cache during this run. Run again to rebuild it.")
    seals.seal(folder)


def custom(job: Job) -> None:
    """The converter loads the host's."""
    files.keep_only(job.done.parent.parent, ())
    for name, path in zip(job.plan.config.custom_operators, job.results.custom_libraries(job.wildcard), strict=True):
        make_library(name, TARGETS[job.wildcard], job.plan, path)
    plan = job.plan
    if (
        custom_key(plan.config, TARGETS[job.wildcard], plan.source.key, "{}.{}".format)
        != plan.custom_keys[job.wildcard]
    ):
        raise changed_during_run("custom_operators")
    seals.seal(job.done.parent)
