"""The user's patches. They go onto a tree of its own in the cache, whose key covers them."""

import codecs
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ortsmith.base import processes
from ortsmith.base.errors import OrtsmithError, changed_during_run
from ortsmith.base.keys import file_digest
from ortsmith.tools.sources import tree

_SECTION = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_CHANGED_FILE = re.compile(rb"diff --git a/(\S+)")


def patch_digests(patches: Sequence[Path]) -> tuple[str, ...]:
    for path in patches:
        if not path.is_file():
            raise OrtsmithError(f"source.patches: {path} is not a file. Paths are relative to the working directory.")
    return tuple(map(file_digest, patches))


def apply_patches(patches: Sequence[Path], planned: Sequence[str], root: Path, program: Path) -> dict[str, str]:
    """In order. Returns their digests, for the manifest."""
    if patch_digests(patches) != tuple(planned):
        raise changed_during_run("source.patches")
    for path in patches:
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            kept = Path(scratch, "kept.patch")
            kept.write_bytes(_for_kept_files(path))  # and closed, or Windows would let no other program open it
            exactly = ["--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-"]
            processes.run(
                [program, *exactly, "-p1", "--input", kept],
                f"source.patches: {path} does not apply. Make it with `git diff` in a checkout of this version",
                cwd=root,
            )
    return {f"patch {number}": f"sha256:{digest}" for number, digest in enumerate(planned, 1)}


def _for_kept_files(path: Path) -> bytes:
    """A commit taken from upstream also changes tests and docs, which the fetched tree lacks."""
    sections = _SECTION.split(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    text = b"".join(
        section
        for section in sections
        if not (changed := _CHANGED_FILE.match(section)) or tree.is_kept(changed[1].decode(errors="replace"))
    )
    if not re.search(rb"^(@@ -|rename from )", text, re.MULTILINE):
        raise OrtsmithError(
            f"source.patches: {path} changes nothing that is built. "
            "It must be a unified diff in UTF-8, as `git diff` writes it."
        )
    return text
