"""Whose bytes are in the library: by component, and by the kernels that need them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ortsmith.base import processes
from ortsmith.plan.runtime import KernelGroups
from ortsmith.runtime.fast.compiler import Object
from ortsmith.runtime.fast.names import Kernel
from ortsmith.runtime.fast.project import OWN_KERNELS
from ortsmith.runtime.fast.symbols import LOCAL, Reach, demangle
from ortsmith.tools.platforms.toolchain import Toolchain

COMPONENTS = {
    "onnxruntime_providers": "kernels",
    "onnxruntime_util": "kernels",
    "onnxruntime_mlas": "MLAS",
    "onnxruntime_framework": "framework",
    "onnxruntime_session": "session and C API",
    "onnxruntime_graph": "graph",
    "onnxruntime": "common",
    OWN_KERNELS: "kernels",
    "ortsmith": "common",
    "onnx": "protobuf messages",
    "libprotobuf": "protobuf",
    "absl": "Abseil",
}


def attribute(
    library: Path, objects: Sequence[Object], found: Reach, toolchain: Toolchain
) -> tuple[dict[str, int], KernelGroups]:
    """Code that was inlined counts for its caller, and folded copies count once."""
    by_name = {symbol.partition(LOCAL)[0]: symbol for symbol in sorted(found.owners)}
    needed_by = _kernels_needing(found, toolchain)
    components: Counter[str] = Counter()
    groups: Counter[tuple[str, ...]] = Counter()
    for name, size in _symbol_sizes(library, toolchain):
        symbol = by_name.get(name) or by_name.get(re.sub(r"\..*", "", name), "")
        # Machine code does not list its local symbols.
        unlisted = OWN_KERNELS if "8ortsmith" in name else "onnxruntime"
        component = objects[found.owners[symbol]].unit.component if symbol else unlisted
        components[next((label for start, label in COMPONENTS.items() if component.startswith(start)), component)] += (
            size
        )
        if symbol in needed_by:
            groups[tuple(sorted(needed_by[symbol]))] += size
    return dict(components), tuple(sorted(groups.items()))


def _symbol_sizes(library: Path, toolchain: Toolchain) -> list[tuple[str, int]]:
    command = [toolchain.tool("llvm-nm"), "--defined-only", "--portability", str(library)]
    rows = [line.split() for line in processes.run(command, "Cannot list the symbols").splitlines()]
    by_address = {
        int(start, 16): (name, kind, int(size, 16))
        for name, kind, start, size in sorted(rows, key=lambda row: (int(row[3], 16), row[0]))
        if kind in "tTwWrRdDvV" and not name.startswith(("$", "GCC_except", "__llvmsplit", "__typeid"))
    }
    sizes = []
    for start, end in pairwise(sorted(by_address)):
        name, kind, size = by_address[start]
        is_assembly = not size and kind in "tT" and by_address[end][1] in "tT"  # it states no sizes
        sizes.append((name, end - start if is_assembly else min(size, end - start)))
    return sizes


def _kernels_needing(found: Reach, toolchain: Toolchain) -> dict[str, set[str]]:
    """For each symbol that is live only through kernel registrations, the labels of those kernels."""
    registrations = [
        symbol for symbol in found.owners if re.match(r"_ZN.*BuildKernelCreateInfo|_ZN8ortsmith\d+Register", symbol)
    ]
    kernels = {symbol: Kernel.registered_by(text) for symbol, text in demangle(registrations, toolchain).items()}
    labels = {symbol: kernel.label for symbol, kernel in kernels.items() if kernel}

    def reachable(starts: Sequence[str], barred: set[str]) -> set[str]:
        seen, pending = set(starts), list(starts)
        while pending:
            fresh = set(found.edges[pending.pop()]) - barred - seen
            seen |= fresh
            pending += fresh
        return seen

    core = reachable(found.roots, set(labels))
    needed_by: dict[str, set[str]] = {}
    for registration, label in labels.items():
        for symbol in reachable([registration], core):
            needed_by.setdefault(symbol, set()).add(label)
    return needed_by
