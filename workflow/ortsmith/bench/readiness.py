"""A hot or drained device slows its processor, so its timings would mislead."""

import logging
import time

from ortsmith.config.schema import BenchmarkSettings
from ortsmith.devices.device import Device, DeviceError
from ortsmith.devices.sensors import State

POLL_SECONDS = 2

log = logging.getLogger(__name__)


class NotReady(DeviceError):
    """The device stayed too hot or too low on charge."""


def wait_until_ready(device: Device, settings: BenchmarkSettings) -> State:
    for waited in range(0, settings.wait_seconds + 1, POLL_SECONDS):
        if waited:
            time.sleep(POLL_SECONDS)
        state = State.of(device)
        if state.battery_percent is not None and state.battery_percent < settings.min_battery:
            problem = f"has {state.battery_percent}% of its battery left, under `benchmark.min_battery`"
            if state.discharging:
                break
        elif state.celsius is not None and state.celsius > settings.max_temperature:
            problem = f"is at {state.celsius:.0f} °C, over `benchmark.max_temperature`"
        else:
            return state
        if not waited:
            log.info("The device %s %s. Waiting up to %d s.", device.name, problem, settings.wait_seconds)
    raise NotReady(f"the device {device.name} {problem}")
