"""Compiles one target's runtime, unless another run has just done so."""

from ortsmith import files, seals
from ortsmith.folders import RuntimeFolder
from ortsmith.job import Job
from ortsmith.runtime.build import build_runtime
from ortsmith.runtime.order import Order
from ortsmith.store.runtimes import RuntimeStore


def run(job: Job) -> None:
    obtain_runtime(Order.of(job), job.layout.runtime(job.subject, job.runtime_key))


def obtain_runtime(order: Order, runtime: RuntimeFolder) -> None:
    store = RuntimeStore.of(order.plan)
    key = order.requirement.runtime_key(order.planned)
    with files.locked(order.plan.cache.builds / "locks" / key):
        files.remove(runtime.folder)
        if not store.restore(key, runtime.folder):
            build_runtime(order, runtime)
            store.save(key, runtime.folder)
    seals.seal(runtime.folder)
