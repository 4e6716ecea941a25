"""One runtime that runs every candidate. The shipped runtime is later linked from the same objects."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ortsmith.devices import Device, LocalDevice
from ortsmith.devices.roster import devices_for
from ortsmith.folders import RuntimeFolder, Shipped
from ortsmith.job import Job
from ortsmith.manifest import session_config
from ortsmith.operators.providers import for_target
from ortsmith.outcomes import Runtime, Sizes
from ortsmith.plan import PlannedTarget
from ortsmith.runtime.order import Order
from ortsmith.stages.build import obtain_runtime
from ortsmith.stages.merge import Need, requirement_for
from ortsmith.verify.runner import Runner

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probe:
    job: Job
    folder: RuntimeFolder

    @classmethod
    def build(cls, job: Job, planned: PlannedTarget, needs: Iterable[Need], scratch: Path) -> Self:
        log.info("%s: making one runtime for all candidates", planned.target.name)
        requirement = for_target(requirement_for(list(needs), job.plan.config), planned.target, job.plan.config)
        key = requirement.runtime_key(planned)
        folder = replace(job.layout.runtime(planned.target.name, key), folder=scratch / key)
        obtain_runtime(Order(job.plan, planned, requirement, job.threads), folder)
        return cls(replace(job, subject=planned.target.name), folder)

    @property
    def sizes(self) -> Sizes:
        return Runtime.read(self.folder.record).sizes

    @contextmanager
    def on_best_device(self) -> Iterator[Runner | None]:
        """The target's first device, else this machine or an emulator, else nothing."""
        for reserved in devices_for(self.job, Runtime.read(self.folder.record).needs, shipped=False):
            with reserved as device:
                yield self._on(device)
                return
        yield None

    def on_this_machine(self) -> Runner:
        return self._on(LocalDevice())

    def _on(self, device: Device) -> Runner:
        companions = Shipped(self.folder.shipped).companions
        custom = self.job.layout.custom_libraries(self.job.subject)
        return Runner(
            device,
            self.folder.runner,
            self.folder.library,
            session_config(self.job),
            companions,
            custom_libraries=custom,
        )
