"""Windows from a Linux host, as far as needs no compiler."""

import os
import struct
from pathlib import Path

import pytest

from ortsmith.base import files, host
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.models import ModelSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, resolve_target
from ortsmith.evaluation.devices.local import WineDevice
from ortsmith.plan.fusing import fusing_families
from ortsmith.runtime.edits.edit import apply_edits
from ortsmith.runtime.edits.mingw import ASSEMBLY, mingw_edits
from ortsmith.tools.environments.wine import find_wine
from ortsmith.tools.platforms.mingw.droppable import with_comdats
from ortsmith.tools.platforms.mingw.platform import Mingw, MingwToolchain
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.platforms.windows import Windows

TARGET = TARGETS["windows-x86_64"]
WINE = """\
#!/bin/sh
[ "$1" != --version ] || exec echo "wine-9.0 (Some 9.0-1)"
echo "$1 $WINEPREFIX ${DISPLAY-headless}" | tee -a "$HOME/calls"
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "machine", lambda: "x86_64")
    return Cache(root=tmp_path / "cache")


def test_the_host_decides_the_toolchain_and_so_who_gets_our_kernels(monkeypatch):
    targets, model = [TARGETS["linux-x86_64"], resolve_target(TARGET.name)], ModelSettings(path="m.onnx")
    assert isinstance(platform_of(TARGET, Config()), Mingw)
    assert fusing_families(Config(), model, targets) == ["x86"]
    monkeypatch.setattr(host, "system", lambda: "windows")
    assert isinstance(platform_of(TARGET, Config()), Windows)
    assert fusing_families(Config(), model, targets) == []


def test_the_upstream_engine_is_refused():
    with pytest.raises(OrtsmithError, match=r"build\.engine: on Linux only the fast engine builds windows-x86_64"):
        platform_of(TARGET, Config(build={"engine": "upstream"})).key()


def test_options_for_msvc_are_dropped_and_paths_are_not():
    toolchain = MingwToolchain(TARGET, Path(), Path(), Path(), "1.21.0")
    words = ["/wd/clang++", "/wd4251", "/w15038", "-DEF:/b/x.def", "x.rc.obj", "-lDbghelp", "-c", "/we/a.cc"]
    assert toolchain.understood(words) == ["/wd/clang++", "/b/x.def", "-ldbghelp", "-c", "/we/a.cc"]


def test_kernels_that_use_the_red_zone_get_a_frame(tmp_path):
    sources = {
        "Below.S": " .equ .LAFrame_mask, -8\n .equ .LAFrame_ldb, 8\n .globl C_UNDERSCORE(A)\nC_UNDERSCORE(A):\n",
        "Above.S": " .equ .LBFrame_ldb, 8\n .globl C_UNDERSCORE(B)\nC_UNDERSCORE(B):\n",
    }
    for name, text in sources.items():
        files.write_text(tmp_path / ASSEMBLY / name, text)
    edits = mingw_edits(tmp_path)
    (text,) = apply_edits([edit for edit in edits if edit.file.endswith(".S")], tmp_path, None).texts.values()
    assert text.splitlines()[:3] == [
        " .equ .LAFrame_mask, .LReservedTop -8; .set .LNeedsReserve, 1",
        " .equ .LAFrame_ldb, 8",
        " FUNCTION_ENTRY A",
    ]
    with pytest.raises(OrtsmithError, match="this build needs a fix"):
        apply_edits(edits, tmp_path, None)


def test_without_wine_the_message_says_what_to_install(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert platform_of(TARGET, Config()).emulator(cache).startswith("install Wine")


def test_wine_gets_a_private_prefix_that_is_made_once(cache, tmp_path, monkeypatch):
    files.write_text(tmp_path / "bin/wine64", WINE)
    (tmp_path / "bin/wine64").chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), os.defpath]))
    monkeypatch.setenv("WINEPREFIX", str(tmp_path / "the user's"))
    monkeypatch.setenv("DISPLAY", ":0")
    wine = find_wine(cache)
    device = WineDevice(wine)
    assert [device.execute([name], tmp_path, 60).problem for name in ("a", "b")] == [None, None]
    assert device.emulated and device.fingerprint.endswith("wine-9.0")
    assert wine.folder.is_relative_to(cache.root)
    calls = [f"{name} {wine.folder / 'prefix'} headless" for name in ("wineboot", "a", "b")]
    assert (wine.folder / "calls").read_text().splitlines() == calls


def test_sections_become_droppable_but_constructors_do_not():
    names = (b".text$f", b".pdata$f", b".ctors")
    relocations = 20 + 40 * len(names)
    coff = struct.pack("<HHIIIHH", 0x8664, len(names), 0, relocations + 10, 2 * len(names), 0, 0)
    coff += b"".join(struct.pack("<8sIIIIIIHHI", name, 0, 0, 8, 0, relocations, 0, 1, 0, 0) for name in names)
    coff += struct.pack("<IIH", 0, 0, 3)  # to the first section's symbol
    coff += b"".join(struct.pack("<8sIhHBB18x", name, 0, n, 0, 3, 1) for n, name in enumerate(names, 1))
    changed = with_comdats(coff + b"strings")
    assert [struct.unpack_from("<I", changed, 56 + 40 * n)[0] for n in range(3)] == [0x1000, 0x1000, 0]
    unique, with_the_first, none = (struct.unpack_from("<HB", changed, relocations + 40 + 36 * n) for n in range(3))
    assert (unique, with_the_first, none) == ((0, 1), (1, 5), (0, 0))
    assert changed[len(coff) :] == struct.pack("<8sIhHBB", b"$leader", 0, 1, 0, 3, 0) + b"strings"
    assert struct.unpack_from("<I", changed, 12) == (7,)
