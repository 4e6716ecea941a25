"""Unpacking archives that others made, and writing our own."""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ortsmith.base.errors import OrtsmithError

MAX_BYTES = 16 * 10**9
MAX_ENTRIES = 1_000_000


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts


@dataclass
class _Selection:
    """Decides where each entry goes, and keeps count."""

    strip: int
    keep: Callable[[str], bool]
    entries: int = 0
    size: int = 0

    def stripped(self, name: str) -> str:
        return "/".join(PurePosixPath(name).parts[self.strip :])

    def place(self, name: str, size: int) -> str | None:
        if not stays_inside(name):
            raise ValueError(f"its entry {name} points outside the folder")
        self.entries += 1
        self.size += size
        if self.entries > MAX_ENTRIES or self.size > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_ENTRIES:,} entries or {MAX_BYTES // 10**9} GB")
        relative = self.stripped(name)
        return relative if relative and self.keep(relative) else None


def unpack(archive: Path, folder: Path, name: str, strip: int = 0, keep: Callable[[str], bool] = bool) -> None:
    """Unpacks a zip or tar file, called `name` in errors, without the first `strip` levels of its paths."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        extract = _unpack_tar if tarfile.is_tarfile(archive) else _unpack_zip
        extract(archive, folder, _Selection(strip, keep))
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, ValueError) as error:
        raise OrtsmithError(f"Cannot unpack {name}: {error}.") from error


def _unpack_tar(archive: Path, folder: Path, selection: _Selection) -> None:
    def select(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        if not (name := selection.place(member.name, member.size)):
            return None
        link = selection.stripped(member.linkname) if member.islnk() else member.linkname
        return tarfile.data_filter(member.replace(name=name, linkname=link, deep=False), destination)

    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter=select)


def _unpack_zip(archive: Path, folder: Path, selection: _Selection) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            if not member.is_dir() and (name := selection.place(member.filename, member.file_size)):
                member.filename = name
                path = Path(zipped.extract(member, folder))
                if member.external_attr >> 16 & 0o100:
                    path.chmod(0o755)


def zipped(entries: Mapping[str, bytes]) -> bytes:
    """The same bytes for the same entries, since ZipInfo's date is fixed."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=9)
    return content.getvalue()
