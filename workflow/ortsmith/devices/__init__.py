"""The machines, real or emulated, that run a target's programs."""

from ortsmith.devices.device import Device
from ortsmith.devices.local import LocalDevice
from ortsmith.devices.qemu import QemuDevice
from ortsmith.plan import Plan
from ortsmith.platforms import platform_of
from ortsmith.targets import Target

__all__ = ["Device", "LocalDevice", "QemuDevice", "device_for"]


def device_for(target: Target, plan: Plan) -> Device | str:
    """The most faithful device for the target, or what the user could do to get one."""
    if target.is_native and target.system != "windows":  # the runner is a POSIX program
        return LocalDevice()
    if target.system == "wasm":
        from ortsmith.devices.node import NodeDevice  # slow to import

        return NodeDevice(plan)
    emulator = platform_of(target, plan.config).emulator(plan.cache)
    return emulator if isinstance(emulator, str) else QemuDevice(emulator.command())
