"""Making the static library from a link's inputs, on a few lines of C++."""

import shlex
from dataclasses import replace

from ortsmith.base import files, processes
from ortsmith.config.targets import TARGETS
from ortsmith.formats.static.archive import write_archive
from ortsmith.tools.platforms.registry import platform_of
from support.real import HOST, RealProject

INLINE = "inline int which() {{ return {}; }}\n"
PROGRAM = """
#include <stdio.h>
extern "C" int first(), second();
int main() { printf("%d %d %d", first(), second(), which()); }
"""
# NDK 26 to 28 have lld 17 or 18. Add an option here only if they know it.
OLD_LLD = """#!/bin/sh
for word; do
  case $word in --relocatable | -o) ;; -*) echo "unknown argument $word"; exit 1 ;; esac
done
exec {} "$@"
"""


def test_an_old_lld_makes_an_archive_that_keeps_its_own_inline_functions(real_cache, tmp_path):
    plan = RealProject.create(tmp_path / "project", real_cache).plan
    toolchain = platform_of(TARGETS[HOST], plan.config).toolchain(plan.cache)
    old = replace(toolchain, llvm=tmp_path / "old")
    files.write_text(old.llvm / "ld.lld", OLD_LLD.format(shlex.quote(toolchain.tool("ld.lld"))))
    (old.llvm / "ld.lld").chmod(0o755)
    for name in ("llvm-ar", "llvm-objcopy"):
        (old.llvm / name).symlink_to(toolchain.tool(name))

    def build(name, code, *arguments):
        (tmp_path / "source.cc").write_text(code)
        processes.run([*toolchain.compiler, "source.cc", *arguments, "-o", name], "Cannot compile", cwd=tmp_path)
        return tmp_path / name

    exports, archive = ["first", "second"], tmp_path / "library.a"
    sources = {name: f'{INLINE.format(1)}extern "C" int {name}() {{ return which(); }}' for name in exports}
    trace = "".join(f"{build(f'{name}.o', code, '-c', '-fPIC')}\n" for name, code in sources.items())
    write_archive(trace, tmp_path, exports, old, archive)
    program = build("program", INLINE.format(2) + PROGRAM, archive, "-fuse-ld=lld")
    assert processes.run([program], "It failed") == "1 1 2"
    # Before version 19, llvm-objcopy leaves a group open to replacement even when its symbol is local.
    sections = [toolchain.tool("llvm-readelf"), "--sections"]
    assert " GROUP " in processes.run([*sections, tmp_path / "first.o"], "Cannot read it")
    assert " GROUP " not in processes.run([*sections, archive], "Cannot read it")
