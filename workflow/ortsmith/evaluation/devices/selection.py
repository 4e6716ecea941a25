"""Which devices run a target, and having each to oneself."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from ortsmith.base import locks
from ortsmith.base.keys import key_of
from ortsmith.config.benchmark import DeviceSettings
from ortsmith.config.targets import Target
from ortsmith.evaluation.devices import android
from ortsmith.evaluation.devices.device import Device, DeviceError
from ortsmith.evaluation.devices.links import AdbLink, Link, SshLink, attached_serials
from ortsmith.evaluation.devices.local import LocalDevice, NodeDevice, QemuDevice, WineDevice
from ortsmith.evaluation.devices.shell import Shell
from ortsmith.evaluation.devices.system import Needs, System, check_api, check_libraries
from ortsmith.plan.conversion import ConvertedModel
from ortsmith.plan.plan import Plan
from ortsmith.plan.scenarios import Scenarios
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.wine import Wine
from ortsmith.tools.platforms.registry import platform_of

log = logging.getLogger(__name__)


def device_for(target: Target, plan: Plan) -> Device | str:
    """The most faithful device for the target, or what the user could do to get one."""
    platform = platform_of(target, plan.config)
    if target.is_native and platform.has_runner:
        return LocalDevice()
    if target.binary == "wasm":
        return NodeDevice(plan)
    emulator = platform.emulator(plan.cache)
    if isinstance(emulator, Wine):
        return WineDevice(emulator)
    return emulator if isinstance(emulator, str) else QemuDevice(emulator.command())


def devices_for(shipment: Shipment, needs: Needs, shipped: bool = True) -> Iterator[AbstractContextManager[Device]]:
    """The configured devices of the shipment's target, then this machine. An emulator serves only where there is none.

    A device keeps its copies of the target's files, if those are `shipped` by now.
    """
    target, found = shipment.target, False
    for entry, settings in shipment.plan.config.devices.items():
        unused = []
        links = _links(entry, settings)
        for name, address in links.items():
            link: Link = SshLink(address) if settings.ssh else AdbLink(address)
            with closing(link):
                shell = Shell(link, f"devices.{name}")
                system = System.of(shell)
                if target.name in system.targets:
                    found = True
                    yield _reserved(
                        shipment,
                        name,
                        shell,
                        settings.folder,
                        system,
                        needs,
                        _kept(shipment, system) if shipped else [],
                    )
                elif not shipment.plan.targets.keys() & system.targets:
                    unused.append(f"devices.{name}: the device is {system}, and no entry of `targets` is.")
        if len(unused) == len(links):
            raise DeviceError("\n".join([*unused, "Add its target, or take it out of `devices`."]))
        for problem in unused:
            log.warning("%s It is left out.", problem)
    if (target.is_native or not found) and not isinstance(device := device_for(target, shipment.plan), str):
        yield nullcontext(device)


def _links(entry: str, settings: DeviceSettings) -> dict[str, str]:
    """Each device's address, by its name."""
    if settings.adb != "all":
        return {entry: settings.ssh or settings.adb or ""}
    if serials := attached_serials():
        return {f"{entry}/{serial}": serial for serial in serials}
    raise DeviceError(f"devices.{entry}: `adb devices` lists no device. Attach one, or take it out of `devices`.")


@contextmanager
def _reserved(
    shipment: Shipment, name: str, shell: Shell, folder: str | None, system: System, needs: Needs, kept: list[Path]
) -> Iterator[Device]:
    from ortsmith.evaluation.devices.remote import (  # slow to import, and most runs have no such device
        RemoteDevice,
        Traits,
    )

    target = shipment.target
    if system.android:
        versions = check_api(shell, system.android, shipment.plan.config.android.api)
    else:
        versions = check_libraries(shell, target, needs)
    traits = Traits((system.kernel, versions), system.android, system.emulates(target))
    if folder is None:
        folder = android.FOLDER if system.android else "~/.cache"
    lock = shipment.plan.cache.root / "devices" / key_of(system.boot)
    waiting = partial(log.info, "Waiting for another job to finish on %s.", name)
    with locks.locked(lock, on_wait=waiting), RemoteDevice.opened(name, shell, folder, traits, kept) as device:
        yield device


def _kept(shipment: Shipment, system: System) -> list[Path]:
    """A phone may run several targets."""
    return [
        path
        for name in shipment.plan.targets.keys() & system.targets
        for path in _files(Shipment.of(shipment.plan, name))
    ]


def _files(shipment: Shipment) -> list[Path]:
    """All that verifying or timing the target sends."""
    shipped = shipment.shipped
    runtime = shipment.runtime
    paths = [shipment.library, *shipped.companions, runtime.linked_archive, runtime.runner]
    paths += shipment.results.attachments(shipment.name)
    for slug, model in shipment.plan.models.items():
        conversion = shipment.results.conversion(model)
        converted = ConvertedModel.read(conversion.record)
        paths += [shipped.model(slug), *map(conversion.inputs, range(converted.cases))]
        paths += [path for timed in Scenarios.of(conversion) for path in timed.files(conversion)]
        paths += conversion.checks(converted.checked_as[model.ort_name(shipment.target)]).sent
    for model in shipment.plan.trained:
        paths += [shipment.runtime.trainer, *shipment.results.training(model).batches]
    return paths
