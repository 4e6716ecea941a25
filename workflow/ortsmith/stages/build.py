"""Compiles one target's runtime, unless another run has just done so."""

from ortsmith import files
from ortsmith.job import Job
from ortsmith.runtime.build import build_runtime
from ortsmith.runtime.order import Order
from ortsmith.store.runtimes import RuntimeStore


def run(job: Job) -> None:
    store = RuntimeStore.of(job.plan)
    key = job.runtime_key
    runtime = job.layout.runtime(job.subject, key)
    with files.locked(job.plan.cache.builds / "locks" / key):
        files.remove(runtime.folder)
        if not store.restore(key, runtime.folder):
            build_runtime(Order.of(job), runtime)
            store.save(key, runtime.folder)
