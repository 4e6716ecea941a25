"""Passing this machine off as a Mac or a Windows PC, with scripts in place of the vendors' tools."""

import os
import shlex
import sys

from ortsmith.base import files, host
from ortsmith.runtime import buildpy

XCRUN = """case "$*" in
  *--show-sdk-version) echo 15.2 ;;
  *--version) echo "Apple clang version 16.0.0" ;;
esac"""
# build.py asks these two modules where it is.
AS_HOST = """import platform, runpy, sys
system, machine = sys.argv[1:3]
del sys.argv[:3]
sys.path[:0] = [sys.argv[0].removesuffix("build.py"), sys.argv[0].removesuffix("ci_build/build.py") + "python"]
import util
util.is_linux, util.is_macOS, util.is_windows = (lambda name=name: name == system for name in ("", "macos", "windows"))
platform.machine = lambda: machine
runpy.run_path(sys.argv[0], run_name="__main__")
"""
MACHINES = {("macos", "aarch64"): "arm64", ("windows", "x86_64"): "AMD64", ("windows", "aarch64"): "ARM64"}


class Host:
    def __init__(self, monkeypatch, folder, system, machine):
        self.folder = folder
        monkeypatch.setattr(host, "system", lambda: system)
        monkeypatch.setattr(host, "machine", lambda: machine)
        monkeypatch.setenv("PATH", os.pathsep.join([str(folder), os.defpath]))
        monkeypatch.setenv("PROGRAMFILES(X86)", str(folder))
        self.tool("xcrun", XCRUN)
        self.tool("Microsoft Visual Studio/Installer/vswhere.exe", "echo 17.12.3")
        for name in ("cmake", "ctest", "cmake.exe", "ctest.exe"):
            self.tool(name)
        plain, wrapper = buildpy.command, ["-c", AS_HOST, system, MACHINES.get((system, machine), machine)]
        # A Mac's user is not root, but a container that runs the tests may be.
        root = ["--allow_running_as_root"] if system == "macos" and os.geteuid() == 0 else []
        monkeypatch.setattr(buildpy, "command", lambda *given: [sys.executable, *wrapper, *plain(*given)[1:], *root])

    def tool(self, name, script=""):
        """It also records its arguments."""
        path, calls = self.folder / name, shlex.quote(str(self.folder / f"{name.removesuffix('.exe')}.calls"))
        files.write_text(path, f'#!/bin/sh\nprintf "%s\\n" "$@" "" >> {calls}\n{script}\n')
        path.chmod(0o755)

    def calls(self, name):
        return [call.splitlines() for call in (self.folder / f"{name}.calls").read_text().strip().split("\n\n")]
