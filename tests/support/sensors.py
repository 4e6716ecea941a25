"""Made-up contents of /proc and /sys, so that no test depends on this machine's cores, battery or heat."""

from fnmatch import fnmatch

from ortsmith.evaluation.devices.local import LocalDevice


def processors(count):
    return {"/proc/cpuinfo": "".join(f"processor\t: {n}\nmodel name\t: Mock CPU\n\n" for n in range(count))}


def battery(percent, status="Discharging", name="BAT0", **others):
    entries = {"type": "Battery", "capacity": percent, "status": status} | others
    return {f"/sys/class/power_supply/{name}/{entry}": f"{text}\n" for entry, text in entries.items()}


def zones(*celsius):
    return {f"/sys/class/thermal/thermal_zone{n}/temp": f"{degrees * 1000}\n" for n, degrees in enumerate(celsius)}


def mock_sensors(monkeypatch):
    """Returns the local device's files, which a test may change."""
    texts = processors(4)

    def read(_, *patterns):
        return {path: text for path, text in texts.items() if any(fnmatch(path, pattern) for pattern in patterns)}

    monkeypatch.setattr(LocalDevice, "read", read)
    return texts
