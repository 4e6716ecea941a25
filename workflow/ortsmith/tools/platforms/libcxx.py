"""Leaving out what the static libc++ would bring into an Android library, though nothing in it can call that.

Any use of a stream constructs every locale facet, so the linker keeps all their virtual functions. A facet is reached
only through its `id`, and the library exports no C++. So if no object names a facet, its functions can point at a trap.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from ortsmith.base import processes
from ortsmith.tools.platforms.toolchain import Toolchain

STAND_INS = Path(__file__).with_name("libcxx_stand_ins.cc")
# Mangled. libc++'s own char streams use none of these.
UNUSED_FACETS = ("9money_getI", "9money_putI", "8time_getI", "7num_getIw", "7num_putIw")


def link_arguments(undefined: Iterable[str], toolchain: Toolchain, archive: Path) -> list[str]:
    named = "\n".join(undefined)
    wide_streams = re.search(r"streamIw|5wc(out|err|log)E|4wcinE", named)
    facets = [facet for facet in UNUSED_FACETS if facet not in named and not (wide_streams and facet.endswith("w"))]
    command = [toolchain.tool("llvm-nm"), "--defined-only", "--portability", str(archive)]
    weak = re.findall(r"^(_ZNKSt6__ndk1(\w+)) W ", processes.run(command, "Cannot read libc++"), re.MULTILINE)
    functions = {symbol for symbol, name in weak if name.startswith(tuple(facets)) and re.search(r"E\d+do_", name)}
    return [str(STAND_INS), *(f"-Wl,--defsym={symbol}=ortsmith_unreachable" for symbol in sorted(functions))]
