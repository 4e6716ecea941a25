import os

import pytest

from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.devices.sensors import Hardware, State
from support.sensors import battery, mock_sensors, processors, zones


def test_this_machine_is_read():
    assert Hardware.of(LocalDevice()).cores == len(os.sched_getaffinity(0))


def test_an_arm_board_is_named_by_its_device_tree_and_parts(monkeypatch):
    parts = enumerate(["0xd05", "0xd05", "0xd0b"])
    mock_sensors(monkeypatch).update(
        {
            "/proc/cpuinfo": "".join(f"processor\t: {n}\nCPU part\t: {part}\n\n" for n, part in parts),
            "/proc/device-tree/model": "Some Board Rev 1.0\0",
        }
    )
    assert str(Hardware.of(LocalDevice())) == "Some Board Rev 1.0, Arm part 0xd05 0xd0b, 3 cores"


def test_only_cores_that_are_online_and_allowed_count(monkeypatch):
    mock_sensors(monkeypatch).update(processors(4) | {"/proc/self/status": "Cpus_allowed:\tffffffff,fffffffa\n"})
    assert Hardware.of(LocalDevice()).cores == 2


@pytest.mark.parametrize(
    ("texts", "state"),
    [
        ({}, State()),
        (zones(41, 55, -273, 255), State(celsius=55)),
        (battery(5, name="mouse", scope="Device"), State()),
        (battery(80, "Charging") | battery(5, name="BAT1"), State(battery_percent=80, discharging=False)),
        (battery(""), State()),
    ],
)
def test_only_believable_readings_count(monkeypatch, texts, state):
    mock_sensors(monkeypatch).update(texts)
    assert State.of(LocalDevice()) == state
