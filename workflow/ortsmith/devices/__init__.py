"""The machines, real or emulated, that run a target's programs."""

from ortsmith.devices.device import Device
from ortsmith.devices.local import LocalDevice
from ortsmith.devices.qemu import QemuDevice
from ortsmith.locations import Cache
from ortsmith.targets import Target

__all__ = ["Device", "LocalDevice", "QemuDevice", "device_for"]


def device_for(target: Target, cache: Cache) -> Device | None:
    """The most faithful device for the target, or None if nothing here can run it."""
    if target.is_native:
        return LocalDevice()
    from ortsmith.environments.emulator import emulator_for  # slow to import

    emulator = emulator_for(target, cache)
    return QemuDevice(emulator.command()) if emulator else None
