"""The example language service, in an environment and a process of its own, on loopback."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from uv import find_uv_bin

from ortsmith.base import processes
from ortsmith.base.package import PROJECT

EXAMPLE = PROJECT / "examples/language_service"


@dataclass(frozen=True)
class Environment:
    folder: Path

    @classmethod
    def create(cls, folder: Path, *requirements: str | Path) -> Self:
        """An empty environment, filled by pip."""
        uv, environment = find_uv_bin(), cls(folder)
        processes.run([uv, "venv", "--clear", "--python", sys.executable, folder], "Cannot make an environment")
        pip = [uv, "tool", "run", "--python", sys.executable, "pip", "--python", environment.python]
        processes.run([*pip, "install", *requirements], "pip cannot install")
        return environment

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    @property
    def packages(self) -> Path:
        return next(self.folder.glob("lib/*/site-packages"))


def installed_bytes(folder: Path, pattern: str = "*") -> int:
    """Of the matching entries of a `site-packages`, without bytecode."""
    paths = (path for entry in folder.glob(pattern) for path in (entry, *entry.rglob("*")))
    return sum(path.stat().st_size for path in paths if path.is_file() and path.suffix != ".pyc")


@dataclass(frozen=True)
class Service:
    pid: int
    connection: HTTPConnection

    def post(self, body: bytes) -> tuple[int, bytes]:
        self.connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        return response.status, response.read()

    def predict(self, texts: list[str]) -> list[dict[str, object]]:
        status, answer = self.post(json.dumps({"texts": texts}).encode())
        if status != 200:
            raise RuntimeError(f"the service answered {status}: {answer!r}")
        return json.loads(answer)["predictions"]


@contextmanager
def serving(environment: Environment, model: Path, app: Path = EXAMPLE / "main.py") -> Iterator[Service]:
    """The socket listens from the start, so the first request waits until the service is up."""
    variables = {"LANGID_MODEL": str(model), "PYTHONPATH": str(EXAMPLE), "ORT_DISABLE_TELEMETRY": "1"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        command = [environment.python, "-B", "-m", "uvicorn", f"--app-dir={app.parent}", f"{app.stem}:app"]
        command += [f"--fd={listener.fileno()}", "--log-level=warning", "--timeout-keep-alive=600"]
        process = subprocess.Popen(command, env=os.environ | variables, pass_fds=[listener.fileno()])
        connection = HTTPConnection(*listener.getsockname(), timeout=60)
    try:
        with closing(connection):
            yield Service(process.pid, connection)
    finally:
        process.terminate()
        process.wait()
