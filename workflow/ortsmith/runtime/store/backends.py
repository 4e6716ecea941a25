"""The places that hold entries."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ortsmith.base import files


class Backend(Protocol):
    def read(self, name: str) -> bytes:
        """Raises FileNotFoundError if there is no such entry."""

    def write(self, name: str, content: bytes) -> None: ...

    def check(self, writable: bool) -> None:
        """Raises an error that says why the place cannot be used. Changes nothing."""


@dataclass(frozen=True)
class FolderBackend:
    folder: Path

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        # The rename is enough between writers, so teammates need no access to each other's lock files.
        files.write_bytes(self.folder / name, content)

    def check(self, writable: bool) -> None:
        next(self.folder.iterdir(), None)
        if writable and not os.access(self.folder, os.W_OK):
            raise PermissionError(f"{self.folder} is read-only")


@dataclass(frozen=True)
class RemoteBackend:
    """Any address that fsspec can open. Where its writes are not atomic, the seal rejects a partial entry."""

    address: str

    def read(self, name: str) -> bytes:
        import fsspec

        filesystem, path = fsspec.url_to_fs(self._address_of(name))
        return bytes(filesystem.cat_file(path))

    def write(self, name: str, content: bytes) -> None:
        import fsspec

        with fsspec.open(self._address_of(name), "wb") as file:
            file.write(content)

    def check(self, writable: bool) -> None:
        import fsspec

        filesystem, path = fsspec.url_to_fs(self.address)
        filesystem.ls(path)

    def _address_of(self, name: str) -> str:
        return f"{self.address.rstrip('/')}/{name}"


def backend_at(location: str) -> Backend:
    return RemoteBackend(location) if "://" in location else FolderBackend(Path(location).expanduser())
