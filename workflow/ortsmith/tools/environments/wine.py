"""Running Windows programs under the machine's Wine."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import files, host, locks, processes
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of

# These would download .NET and a browser, add entries to the user's menus, load drivers, or wait in a dialog.
_SWITCHED_OFF = "mscoree,mshtml,winemenubuilder.exe,winedevice.exe,plugplay.exe,explorer.exe,winedbg.exe"


@dataclass(frozen=True)
class Wine:
    program: Path
    version: str
    folder: Path
    """Holds the prefix, and is Wine's home, so that it links none of the user's folders into that."""

    def command(self) -> list[str]:
        """Put it before a program of the target. Makes the prefix on first use."""
        with locks.locked(self.folder):
            if not (ready := self.folder / "ready").exists():
                files.remove(self.folder)
                self.folder.mkdir()
                failure = f"{self.version} cannot make a 64-bit prefix in {self.folder}"
                processes.run([*self._command(_SWITCHED_OFF), "wineboot", "--init"], failure)
                ready.touch()
        # Services would hold the program's output open after it has ended.
        return self._command(f"{_SWITCHED_OFF},services.exe")

    def _command(self, switched_off: str) -> list[str]:
        variables = {
            "HOME": self.folder,
            "WINEPREFIX": self.folder / "prefix",
            "WINEARCH": "win64",
            "WINEDEBUG": "-all,err+module",
            "WINEDLLOVERRIDES": f"{switched_off}=d",
            "LC_ALL": "C.UTF-8",  # how Wine reads file names
        }
        unset = ("--unset=DISPLAY", "--unset=WAYLAND_DISPLAY", "--unset=WINEPATH")
        return ["env", *unset, *(f"{name}={value}" for name, value in variables.items()), str(self.program)]


def find_wine(cache: Cache) -> Wine | str:
    """Without it, what to install."""
    if host.machine() != "x86_64":
        return "run ortsmith on an x86-64 machine that has Wine"
    if not (found := shutil.which("wine64") or shutil.which("wine")):
        return "install Wine (on Debian and Ubuntu, the packages wine and wine64)"
    quiet = os.environ | {"WINEDEBUG": "-all"}
    version = processes.run([found, "--version"], "Wine does not start", env=quiet).split(" ")[0].strip()
    # Wine refuses a prefix of another user's, and the cache may be shared.
    return Wine(Path(found), version, cache.envs / f"wine-{key_of(version, str(Path.home()))}")
