"""Verifies the models of an Android target that nothing here runs, on a Linux build for the same processor."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.targets import Target, proxy_target
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.devices.selection import device_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.evaluation.verify.providers import verify_providers
from ortsmith.evaluation.verify.verdicts import verify_with
from ortsmith.formats.registry import formats_of
from ortsmith.pipeline.planning import plan_target
from ortsmith.plan.manifest import Manifest, ShippedFolder, Verification, lowest
from ortsmith.plan.placement import ProviderVerdict
from ortsmith.plan.runtime import RuntimeFolder
from ortsmith.plan.shipment import Shipment
from ortsmith.runtime.build import obtain_runtime
from ortsmith.runtime.custom.libraries import make_library
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.providers.registry import PROVIDERS

log = logging.getLogger(__name__)


def proxy_request(shipment: Shipment, linux: Target) -> BuildRequest:
    """The same operators and features, less the providers that Linux lacks."""
    plan, features = shipment.plan, shipment.requirement.features
    lacking = {str(name): False for name in features.providers if linux.system not in PROVIDERS[name].systems}
    requirement = shipment.requirement.model_copy(update={"features": features.model_copy(update=lacking)})
    # A target's formats are part of its runtime's key.
    is_planned = linux.name in plan.targets and Shipment.of(plan, linux.name).requirement == requirement
    planned = plan.targets[linux.name] if is_planned else plan_target(linux, plan.config, plan.source)
    return BuildRequest(plan, planned, requirement, shipment.threads)


class _WithoutCompanions(ShippedFolder):
    @property
    def companions(self) -> list[Path]:
        return []


@dataclass(frozen=True)
class ProxyShipment(Shipment):
    """The target's shipped models, with Linux's programs and libraries in the place of Android's."""

    @classmethod
    def build(cls, shipment: Shipment, request: BuildRequest) -> Self:
        proxy = cls(shipment.plan, shipment.planned, shipment.requirement, shipment.threads)
        products = [product for each in formats_of(request.planned) if (product := each.product())]
        obtain_runtime(request, proxy.runtime, products)
        for name, path in zip(shipment.plan.config.custom_operators, proxy.custom_libraries, strict=True):
            make_library(name, request.planned.target, shipment.plan, path)
        return proxy

    @property
    def runtime(self) -> RuntimeFolder:
        return self.results.runtime(self.name, "proxy")

    @property
    def shipped(self) -> ShippedFolder:
        return _WithoutCompanions(super().shipped.folder)

    @property
    def library(self) -> Path:
        return self.runtime.library

    @property
    def custom_libraries(self) -> list[Path]:
        return [self.runtime.folder / path.name for path in super().custom_libraries]


def verify_by_proxy(shipment: Shipment, manifest: Manifest, remedy: str) -> Verification:
    """`remedy` says how to get something that runs the target itself."""

    def unverified(obstacle: str) -> Verification:
        return Verification(status="unverified", reason=f"nothing here runs it: {remedy}{obstacle}")

    if not (linux := proxy_target(shipment.target)):
        return unverified("")
    cannot = f". A {linux.name} build cannot stand in"
    if prebuilt := [name for name, each in shipment.plan.config.custom_operators.items() if not each.source]:
        return unverified(f"{cannot}: `custom_operators.{prebuilt[0]}` has no `source` to build for it")
    try:
        if isinstance(device := device_for(linux, shipment.plan), str):
            return unverified(f"{cannot}: {device}")
        log.info("%s: nothing here runs it, so its models are verified on a %s build.", shipment.name, linux.name)
        request = proxy_request(shipment, linux)
        proxy = ProxyShipment.build(shipment, request)
    except OrtsmithError as error:
        # The message may name this machine's folders, which a manifest must not.
        log.warning("%s: %s", shipment.name, error)
        return unverified(f"{cannot}: it could not be made, as the log of `verify` explains")
    reason = f"the Android library did not run, only its models on a {linux.name} build. To run it, {remedy}"
    return _verify(proxy, manifest, request, device).model_copy(update={"proxy": linux.name, "reason": reason})


def _verify(proxy: ProxyShipment, manifest: Manifest, request: BuildRequest, device: Device) -> Verification:
    found = verify_with(Runner.of_shipped(proxy, device), proxy, manifest, "proxy")
    on_linux = verify_providers(proxy, manifest.model_copy(update={"features": request.requirement.features}), device)
    absent = dict.fromkeys(proxy.plan.models, ProviderVerdict(problem="only Android has it", unavailable=True))
    unrun = Verification(status="unverified", reason="it is for Android, which nothing here runs")
    formats = {file: unrun for each in formats_of(proxy.planned) for file in each.verified_files}
    capped = found.model_copy(update={"status": lowest([found.status, "proxy"]), "formats": formats})
    return capped.with_providers({name: on_linux.get(name, absent) for name in manifest.features.providers})
