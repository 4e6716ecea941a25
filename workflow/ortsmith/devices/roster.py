"""Which devices run a target, and having each to oneself."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ortsmith import files
from ortsmith.config.benchmark import DeviceSettings
from ortsmith.devices import Device, android, device_for
from ortsmith.devices.adb import AdbLink, attached_serials
from ortsmith.devices.device import DeviceError
from ortsmith.devices.link import Link
from ortsmith.devices.shell import Shell
from ortsmith.devices.ssh import SshLink
from ortsmith.devices.system import Needs, System, check_api, check_libraries
from ortsmith.job import Job
from ortsmith.keys import key_of
from ortsmith.outcomes import ConvertedModel

log = logging.getLogger(__name__)


def devices_for(job: Job, needs: Needs, shipped: bool = True) -> Iterator[AbstractContextManager[Device]]:
    """The configured devices of the job's target, then this machine. An emulator serves only where there is none.

    A device keeps its copies of the target's files, if those are `shipped` by now.
    """
    target, found = job.target.target, False
    for entry, settings in job.plan.config.devices.items():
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
                        job, name, shell, settings.folder, system, needs, _kept(job, system) if shipped else []
                    )
                elif not job.plan.targets.keys() & system.targets:
                    unused.append(f"devices.{name}: the device is {system}, and no entry of `targets` is.")
        if len(unused) == len(links):
            raise DeviceError("\n".join([*unused, "Add its target, or take it out of `devices`."]))
        for problem in unused:
            log.warning("%s It is left out.", problem)
    if (target.is_native or not found) and not isinstance(device := device_for(target, job.plan), str):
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
    job: Job, name: str, shell: Shell, folder: str | None, system: System, needs: Needs, kept: list[Path]
) -> Iterator[Device]:
    from ortsmith.devices.remote import RemoteDevice, Traits  # slow to import, and most runs have no such device

    target = job.target.target
    if system.android:
        versions = check_api(shell, system.android, job.plan.config.android.api)
    else:
        versions = check_libraries(shell, target, needs)
    traits = Traits((system.kernel, versions), system.android, system.emulates(target))
    if folder is None:
        folder = android.FOLDER if system.android else "~/.cache"
    lock = job.plan.cache.root / "devices" / key_of(system.boot)
    with ExitStack() as stack:
        try:
            stack.enter_context(files.locked(lock, wait=False))
        except TimeoutError:
            log.info("Waiting for another job to finish on %s.", name)
            stack.enter_context(files.locked(lock))
        yield stack.enter_context(RemoteDevice.opened(name, shell, folder, traits, kept))


def _kept(job: Job, system: System) -> list[Path]:
    """A phone may run several targets."""
    return [path for name in job.plan.targets.keys() & system.targets for path in _files(replace(job, subject=name))]


def _files(job: Job) -> list[Path]:
    """All that verifying or timing the target sends."""
    shipped = job.layout.shipped(job.subject)
    runtime = job.layout.runtime(job.subject, job.runtime_key)
    paths = [job.library, *shipped.companions, runtime.linked_archive, runtime.runner]
    paths += job.layout.attachments(job.subject)
    for slug, model in job.plan.models.items():
        conversion = job.layout.conversion(model)
        paths += [shipped.model(slug), *map(conversion.inputs, range(ConvertedModel.read(conversion.record).cases))]
    for model in job.plan.trained:
        paths += [job.layout.runtime(job.subject, job.runtime_key).trainer, *job.layout.training(model).batches]
    return paths
