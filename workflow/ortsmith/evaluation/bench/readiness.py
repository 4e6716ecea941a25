"""A hot, drained or debugged device is slower, so its timings would mislead."""

import logging
import time

from ortsmith.config.benchmark import BenchmarkSettings
from ortsmith.evaluation.devices.device import Device, DeviceError
from ortsmith.evaluation.devices.sensors import State

POLL_SECONDS = 2

log = logging.getLogger(__name__)


class NotReady(DeviceError):
    """The device stayed too hot, too low on charge or under a debugger."""


def wait_until_ready(device: Device, settings: BenchmarkSettings) -> State:
    for waited in range(0, settings.wait_seconds + 1, POLL_SECONDS):
        if waited:
            time.sleep(POLL_SECONDS)
        state = device.state()
        if state.battery_percent is not None and state.battery_percent < settings.min_battery:
            problem = f"has {state.battery_percent}% of its battery left, under `benchmark.min_battery`"
            if state.discharging:
                break
        elif state.celsius is not None and state.celsius > settings.max_temperature:
            problem = f"is at {state.celsius:.0f} °C, over `benchmark.max_temperature`"
        elif state.throttled:
            problem = "is hot enough for Android to slow it down"
        elif state.debugged:
            problem = "has a debugger attached"
        else:
            return state
        if not waited:
            log.info("The device %s %s. Waiting up to %d s.", device.name, problem, settings.wait_seconds)
    raise NotReady(f"the device {device.name} {problem}")
