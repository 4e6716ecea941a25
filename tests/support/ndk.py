"""A folder laid out as an NDK is, with nothing in it that compiles."""

from ortsmith.base import files
from ortsmith.tools.platforms.android import TRIPLES
from ortsmith.tools.platforms.ndk import NDK_VARIABLES, SDK_VARIABLES


def forget_installed_ndks(monkeypatch, home):
    for name in (*NDK_VARIABLES, *SDK_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))


def mock_ndk(folder, revision="27.2.12479018", host="linux-x86_64"):
    files.write_text(folder / "source.properties", f"Pkg.Desc = Android NDK\r\nPkg.Revision = {revision}\r\n")
    files.write_text(folder / "build/cmake/android.toolchain.cmake", "")
    llvm = folder / "toolchains/llvm/prebuilt" / host
    files.write_text(llvm / "bin/clang", "")
    for triple in TRIPLES.values():
        for level in (21, 24, 26, 35):
            (llvm / "sysroot/usr/lib" / triple / str(level)).mkdir(parents=True)
    return folder
