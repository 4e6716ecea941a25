"""Makes a finished runtime: the library by either engine, and all that goes with it."""

import gzip
import logging
from pathlib import Path

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.folders import RuntimeFolder
from ortsmith.outcomes import Runtime, Sizes
from ortsmith.runtime import elf, native, vendor, webassembly
from ortsmith.runtime.fast.engine import build_fast
from ortsmith.runtime.linked import Linked, UnsupportedTree
from ortsmith.runtime.order import Order
from ortsmith.runtime.upstream import build_upstream
from ortsmith.sources.tree import API, NOTICES

HEADERS = (f"{API}/onnxruntime_*.h",)
SECTIONS = {
    "relocations": (".rela.dyn", ".rela.plt", ".rel.dyn", ".rel.plt"),
    "unwind tables": (".eh_frame", ".eh_frame_hdr", ".gcc_except_table"),
    "imports": (".dynsym", ".dynstr", ".gnu.version", ".gnu.version_r", ".plt", ".got", ".got.plt"),
}

log = logging.getLogger(__name__)


def build_runtime(order: Order, runtime: RuntimeFolder) -> None:
    runtime.library.parent.mkdir(parents=True)
    linked = _link(order, runtime.folder.resolve() / runtime.library.name)
    _copy_headers_and_notices(order, runtime.shipped)
    target = order.planned.target
    finish = native.finish if target.is_elf else webassembly.finish if target.system == "wasm" else vendor.finish
    dynamic = finish(order, linked.library, runtime)
    Runtime(
        key=order.requirement.runtime_key(order.planned),
        ingredients=order.requirement.ingredients(order.planned),
        onnxruntime=order.plan.config.onnxruntime,
        source=order.sources.record,
        toolchain=order.toolchain.version(),
        engine=linked.engine,
        flags=(*linked.flags, *(f"-D{name}={value}" for name, value in order.settings.cmake_defines.items())),
        shortcuts=linked.shortcuts,
        soname=dynamic.soname,
        needs=dynamic.needs,
        sizes=_sizes(runtime.library, linked, target.is_elf),
    ).write(runtime.record)


def _link(order: Order, library: Path) -> Linked:
    if order.settings.engine == "fast" and order.planned.target.host_system == "linux":
        try:
            return build_fast(order, library)
        except UnsupportedTree as reason:
            if order.formats.static or order.formats.pythons:
                raise OrtsmithError(
                    f"build.formats: only the fast engine makes `static` and `wheel`, and it cannot build this "
                    f"ONNX Runtime: {reason}. Use `shared`, or another version."
                ) from reason
            log.warning("%s: %s. Building the plain way, with build.py.", order.planned.target.name, reason)
            linked = build_upstream(order, library)
            return Linked(library, linked.engine, linked.flags, {"fast engine": f"skipped: {reason}"})
    return build_upstream(order, library)


def _copy_headers_and_notices(order: Order, shipped: Path) -> None:
    root, providers = order.sources.root, ("cpu", *order.requirement.features.providers)
    patterns = (*HEADERS, *(f"include/onnxruntime/core/providers/{name}/*.h" for name in providers))
    for pattern in () if order.planned.target.system == "wasm" else patterns:
        for header in root.glob(pattern):
            files.copy(header, shipped / "include" / header.name)
    for name in NOTICES:
        files.copy(root / name, shipped / name)


def _sizes(library: Path, linked: Linked, is_elf: bool) -> Sizes:
    content = library.read_bytes()
    components = dict(linked.code_sizes)
    if components and is_elf:
        sections = elf.section_sizes(library)
        components |= {part: sum(sections.get(name, 0) for name in names) for part, names in SECTIONS.items()}
    if components:
        components["strings and other data"] = len(content) - sum(components.values())
    return Sizes(
        stripped=len(content),
        compressed=len(gzip.compress(content)),
        components=dict(sorted(components.items(), key=lambda part: -part[1])),
        kernel_groups=linked.kernel_groups,
    )
