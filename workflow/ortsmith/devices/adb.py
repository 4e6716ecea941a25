"""A link through the user's own `adb`."""

import re
from pathlib import Path

from ortsmith.devices.link import SHORT_SECONDS, call


def attached_serials() -> list[str]:
    """Includes offline and unauthorized devices, so that they fail instead of being passed over."""
    return sorted(re.findall(r"^(.+)\t", call(["adb", "devices"], SHORT_SECONDS), re.MULTILINE))


class AdbLink:
    def __init__(self, serial: str) -> None:
        self.remedy = f"Check that `adb devices` lists {serial} as `device`."
        self._adb = ["adb", "-s", serial]

    def shell(self, line: str, seconds: float) -> str:
        return call([*self._adb, "shell", line], seconds)

    def push(self, local: Path, remote: str, seconds: float) -> str:
        return call([*self._adb, "push", local.resolve(), remote], seconds)

    def pull(self, remote: str, local: Path, seconds: float) -> str:
        return call([*self._adb, "pull", remote, local.resolve()], seconds)

    def close(self) -> None:
        """The adb server is the user's, and stays."""
