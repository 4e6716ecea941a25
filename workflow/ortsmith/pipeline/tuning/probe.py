"""One runtime that runs every candidate. The shipped runtime is later linked from the same objects."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ortsmith.config.targets import Target
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.devices.selection import devices_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.pipeline.planning import plan_target
from ortsmith.pipeline.requirements import Need, for_target, requirement_for
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.plan import Plan
from ortsmith.plan.runtime import Runtime, RuntimeFolder, Sizes
from ortsmith.plan.shipment import Shipment
from ortsmith.runtime.build import obtain_runtime
from ortsmith.runtime.request import BuildRequest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probe:
    shipment: Shipment
    folder: RuntimeFolder

    @classmethod
    def build(cls, plan: Plan, target: Target, needs: Iterable[Need], scratch: Path, threads: int) -> Self:
        requirement = for_target(requirement_for(list(needs), plan.config), target, plan.config)
        shipment = Shipment(plan, plan_target(target, plan.config, plan.source), requirement, threads)
        folder = replace(shipment.runtime, folder=scratch / shipment.runtime_key)
        if not folder.record.exists():
            log.info("%s: making one runtime for all candidates", target.name)
            obtain_runtime(BuildRequest.of(shipment), folder)
        return cls(shipment, folder)

    @property
    def sizes(self) -> Sizes:
        return Runtime.read(self.folder.record).sizes

    @contextmanager
    def on_best_device(self) -> Iterator[Runner | None]:
        """The target's first device, else this machine or an emulator, else nothing."""
        for reserved in devices_for(self.shipment, Runtime.read(self.folder.record).needs, shipped=False):
            with reserved as device:
                yield self._on(device)
                return
        yield None

    def on_this_machine(self) -> Runner:
        return self._on(LocalDevice())

    def _on(self, device: Device) -> Runner:
        companions = ShippedFolder(self.folder.shipped).companions
        custom = self.shipment.results.custom_libraries(self.shipment.name)
        return Runner(
            device,
            self.folder.runner,
            self.folder.library,
            self.shipment.session_config,
            companions,
            custom_libraries=custom,
        )
