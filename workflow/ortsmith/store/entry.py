"""One stored runtime: a tar file followed by a SHA-256 of its key and content.

Being one file, it is written atomically on object stores too, and keeps its executable bits through any copy.
"""

import io
from pathlib import Path

from ortsmith import seals
from ortsmith.folders import RuntimeFolder
from ortsmith.outcomes import Runtime

SUFFIX = ".tar"


def pack(key: str, folder: Path) -> bytes:
    import tarfile  # planning only checks entries

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.add(folder.resolve(), arcname=".", filter=anonymous)
    return seals.sealed(buffer.getvalue(), key)


def is_intact(key: str, entry: bytes) -> bool:
    return seals.unsealed(entry, key) is not None


def source_of(entry: bytes) -> dict[str, str]:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(entry)) as tar:
        record = tar.extractfile(f"./{RuntimeFolder(Path()).record}")
        assert record
        return Runtime.model_validate_json(record.read()).source
