"""From `build.py`'s output on Windows or macOS to a finished runtime."""

import shutil
from pathlib import Path

from ortsmith import files, processes
from ortsmith.folders import RuntimeFolder
from ortsmith.platforms.vendor import VendorToolchain
from ortsmith.runtime.elf import Dynamic
from ortsmith.runtime.order import RUNNER, Order


def finish(order: Order, unstripped: Path, runtime: RuntimeFolder) -> Dynamic:
    toolchain = order.toolchain
    assert isinstance(toolchain, VendorToolchain)
    files.copy(unstripped, runtime.symbols)
    for product in toolchain.products(Path()):
        shutil.move(unstripped.with_name(product.name), runtime.library.with_name(product.name))
    toolchain.prepare(runtime.library)
    if toolchain.compiler:
        sources = sorted(RUNNER.glob("*.cc"))
        flags = ["-std=c++17", "-O1", f"-I{runtime.shipped / 'include'}", "-o", str(runtime.runner)]
        processes.run([*toolchain.compiler, *sources, *flags], "Cannot compile the runner", env=order.environment)
    return Dynamic("", {})
