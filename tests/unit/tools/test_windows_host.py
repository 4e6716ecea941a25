"""Preparing the source on a Windows host."""

from pathlib import Path

import psutil
import pytest

from ortsmith.base import files, host, processes
from ortsmith.base.cache import Cache
from ortsmith.base.keys import file_digest
from ortsmith.config.build import SourceSettings
from ortsmith.tools.sources import upstream
from ortsmith.tools.sources.patches import apply_patches, patch_digests
from support.origins import write_zip


@pytest.mark.parametrize("system", ["linux", "windows"])
def test_only_windows_fetches_its_implementation_library(tmp_path, monkeypatch, system):
    lines = []
    for name in ("microsoft_wil", "protoc_win64", *upstream.PROTOC.values()):
        archive = write_zip(tmp_path / f"github.com/{name}.zip", {"bin/protoc": name, "bin/protoc.exe": name})
        lines.append(f"{name};https://github.com/{name}.zip;{file_digest(archive, 'sha1')}\n")
    root = tmp_path / "tree"
    files.write_text(root / "cmake/deps.txt", "".join(lines))
    monkeypatch.setattr(host, "system", lambda: system)
    source = SourceSettings(mirror=str(tmp_path))
    upstream.add_dependencies(source, root, tmp_path / "protoc", Cache(root=tmp_path / "cache"))
    assert (root / "mirror/github.com/microsoft_wil.zip").exists() == (system == "windows")


def test_the_file_that_patch_reads_is_closed(tmp_path, monkeypatch):
    patch, text, seen = tmp_path / "a.patch", "--- a/a.cc\n+++ b/a.cc\n@@ -1 +1 @@\n-one\n+two\n", []
    patch.write_text(text)

    def run(command, failure, cwd):
        given = Path(command[-1]).resolve()
        seen.append((given.read_text(), str(given) in [file.path for file in psutil.Process().open_files()]))

    monkeypatch.setattr(processes, "run", run)
    apply_patches([patch], patch_digests([patch]), tmp_path, Path("patch"))
    assert seen == [(text, False)]
