"""Templates' static members are initialized in whatever the fast engine links."""

import ctypes

import pytest

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.config.schema import Config
from ortsmith.config.targets import host_target
from ortsmith.runtime.fast import flags, partitions
from ortsmith.runtime.fast.symbols import reach, read_bitcode
from ortsmith.tools.platforms.registry import platform_of

SOURCE = """
#include <unistd.h>
template <int n> struct Holder { static bool is_set; };
template <int n> bool Holder<n>::is_set = getpid() > 0;
template <int... n> int Count() { return (Holder<n>::is_set + ...); }
extern "C" int CountSet() { return Count<0, 1, 2, 3, 4, 5, 6, 7>(); }
"""


@pytest.fixture
def link(real_cache, tmp_path):
    toolchain = platform_of(host_target(), Config()).toolchain(Cache(root=real_cache))
    (tmp_path / "a.cc").write_text(SOURCE)
    compiler = [*toolchain.compiler, "-std=c++17", "-fPIC", "-Os", "-ffunction-sections", "-fdata-sections"]
    processes.run([*compiler, *flags.COMPILE, "-c", "a.cc"], "It does not compile", cwd=tmp_path)

    def link(export, *added):
        library = tmp_path / f"{export}{len(added)}.so"
        (tmp_path / "exports").write_text(f"{{ global: {export}; local: *; }};")
        settings = ["-shared", "-fuse-ld=lld", "-Wl,--gc-sections,--version-script=exports", *flags.LINK, *added]
        processes.run([*compiler, "a.o", *settings, "-o", library], "It does not link", cwd=tmp_path)
        found = reach([read_bitcode(tmp_path / "a.o", toolchain)], [export])
        return ctypes.CDLL(str(library))[export](), partitions.needs_single(library, found, toolchain)

    return link


def test_a_link_that_reads_them_is_noticed_and_mended(link):
    count, is_noticed = link("CountSet")
    assert count < 8, "LLVM now keeps these constructors, so the second link can go"
    assert is_noticed
    assert link("CountSet", partitions.SINGLE)[0] == 8
