"""One stored runtime: a tar file followed by a SHA-256 of its key and content.

Being one file, it is written atomically on object stores too, and keeps its executable bits through any copy.
"""

import hashlib
import io
from pathlib import Path

SUFFIX = ".tar"
SEAL_BYTES = 64


def _seal(key: str, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.hexdigest().encode()


def pack(key: str, folder: Path) -> bytes:
    import tarfile  # planning only checks entries

    def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.add(folder.resolve(), arcname=".", filter=anonymous)
    return buffer.getvalue() + _seal(key, buffer.getbuffer())


def is_intact(key: str, entry: bytes) -> bool:
    return entry[-SEAL_BYTES:] == _seal(key, memoryview(entry)[:-SEAL_BYTES])
