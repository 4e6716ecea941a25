"""A stand-in for a Linux board: Debian 13's real sshd and adbd, with BusyBox for a userland, in a chroot.

adbd asks for no authentication. So all of it, the adb server too, lives in a private network namespace that has only
a loopback interface, with vsock denied. The `ssh` and `adb` in `Board.bin` are the real clients, entering it.
"""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from ortsmith.base import files, processes
from support.debian import require_namespaces, unpack_packages

PACKAGES = ("adb", "adbd", "openssh-server", "busybox", "libstdc++6")
UNSHARE = ("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child")
QUIET_ADB = "ADB_MDNS=0 ADB_EMU=0 ADB_USB=0 ADB_LOCAL_TRANSPORT_MAX_PORT=0"
SERIAL = "127.0.0.1:5555"
TOOLS = "sh cat chmod cp echo grep kill ls mkdir rm sed sha1sum sleep tar tr true uname wc"

START = f"""\
set -eu
root=$1
chroot "$root" busybox ip link set lo up
mount -t proc proc "$root/proc"
for node in null zero random urandom; do mount --bind "/dev/$node" "$root/dev/$node"; done
inside="env -i HOME=/root PATH=/usr/bin:/usr/sbin {QUIET_ADB} $(command -v chroot) $root"
$inside /usr/sbin/sshd -D -e -f /etc/ssh/board &
$inside /usr/sbin/adbd &
$inside /usr/bin/adb server nodaemon &
echo started
read -r _
"""

SSHD = """\
ListenAddress 127.0.0.1
HostKey /etc/ssh/key
AuthorizedKeysFile /etc/ssh/key.pub
PasswordAuthentication no
StrictModes no
PidFile none
"""

SSH = """\
Host board
  HostName 127.0.0.1
  User root
  IdentityFile "{root}/etc/ssh/key"
  IdentityAgent none
  UserKnownHostsFile "{root}/etc/ssh/known"
"""


@dataclass(frozen=True)
class Image:
    root: Path
    novsock: Path

    @classmethod
    def download(cls, folder):
        require_namespaces("a board", UNSHARE)
        if not shutil.which("cc"):
            pytest.skip("confining adbd needs a C compiler")
        novsock = folder / "novsock"
        processes.run(["cc", Path(__file__).with_name("novsock.c"), "-o", novsock], "Cannot compile novsock")
        root = unpack_packages(PACKAGES, folder, "trixie")
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        for name in ("proc", "dev", "tmp", "root", "run/sshd"):
            (root / name).mkdir(parents=True, exist_ok=True)
        for node in ("null", "zero", "random", "urandom"):
            (root / "dev" / node).touch()
        for tool in TOOLS.split():
            files.remove(root / "usr/bin" / tool)
            (root / "usr/bin" / tool).symlink_to("busybox")
        (root / "etc/passwd").write_text("root:*:0:0::/root:/bin/sh\nsshd:*:100:100::/run/sshd:/bin/false\n")
        (root / "etc/group").write_text("root:*:0:\n")
        (root / "etc/ssh/board").write_text(SSHD)
        keygen = [*_program(root, "usr/bin/ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", root / "etc/ssh/key"]
        processes.run(keygen, "Cannot make a key")
        (root / "etc/ssh/known").write_text(f"127.0.0.1 {(root / 'etc/ssh/key.pub').read_text()}")
        (root / "etc/ssh/client").write_text(SSH.format(root=root))
        return cls(root, novsock)

    @contextlib.contextmanager
    def boot(self, folder):
        for leftover in (self.root / "root", self.root / "sys"):
            files.remove(leftover)
            leftover.mkdir()
        for leftover in ("data", "usr/bin/getprop", "usr/bin/dumpsys"):
            files.remove(self.root / leftover)
        command = [self.novsock, *UNSHARE, "bash", "-c", START, "board", self.root]
        pipe = subprocess.PIPE
        with (
            (folder / "board.log").open("w") as log,
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True) as process,
        ):
            # Leaving the block closes its input, which ends the namespace and all in it.
            assert process.stdout.readline() == "started\n", (folder / "board.log").read_text()
            board = Board(self.root, folder / "bin", psutil.Process(process.pid))
            self._write_clients(board)
            board.connect()
            yield board

    def _write_clients(self, board):
        enter = [self.novsock, "nsenter", f"--net=/proc/{board.process.pid}/ns/net"]
        clients = {
            "ssh": [*_program(self.root, "usr/bin/ssh"), "-F", self.root / "etc/ssh/client"],
            "adb": _program(self.root, "usr/lib/android-sdk/platform-tools/adb"),
        }
        for name, client in clients.items():
            line = shlex.join(map(str, [*enter, "env", "-i", f"HOME={self.root}/root", *QUIET_ADB.split(), *client]))
            files.write_text(board.bin / name, f'#!/bin/sh\nexec {line} "$@"\n')
            (board.bin / name).chmod(0o755)


@dataclass(frozen=True)
class Board:
    root: Path
    bin: Path
    process: psutil.Process

    @property
    def copies(self):
        return self.root / "root/.cache/ortsmith-device/files"

    def connect(self):
        def listening():
            sockets = Path(f"/proc/{self.process.pid}/net").glob("tcp*")
            text = "".join(path.read_text() for path in sockets)
            return all(f":{port:04X} " in text for port in (22, 5037, 5555))

        wait_for(listening)
        processes.run([self.bin / "adb", "connect", SERIAL], "Cannot connect to adbd")
        processes.run(["timeout", "60", self.bin / "adb", "-s", SERIAL, "wait-for-device"], "adbd does not answer")

    def running(self, name):
        """The board's own live processes whose name contains `name`."""
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if name in child.name() and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def unplug(self):
        for daemon in (*self.running("sshd"), *self.running("adbd")):
            with contextlib.suppress(ProcessLookupError):
                os.kill(daemon.pid, signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited a minute in vain"
        time.sleep(0.02)


def _program(root, path):
    """Runs one of the image's programs outside the chroot, on the image's own libraries."""
    (loader,) = root.glob("usr/lib/*/ld-linux-*.so.*")
    return [loader, "--library-path", f"{loader.parent}:{loader.parent}/android", root / path]
