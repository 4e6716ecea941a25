"""Makes a finished runtime: the library by either engine, and all that goes with it."""

import gzip
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortsmith.base import files, locks, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.plan.messages import MESSAGES
from ortsmith.plan.runtime import Runtime, RuntimeFolder, Sizes
from ortsmith.runtime import elf
from ortsmith.runtime.fast.engine import Product, build_fast
from ortsmith.runtime.finish import FINISHERS
from ortsmith.runtime.request import BuildRequest, Linked, UnsupportedTree
from ortsmith.runtime.store.runtimes import RuntimeStore
from ortsmith.runtime.upstream import build_upstream
from ortsmith.tools.sources.tree import API, NOTICES

HEADERS = (f"{API}/onnxruntime_*.h",)
TRIM_NEEDS_FAST = "trim: only the fast engine trims"
SECTIONS = {
    "relocations": (".relr.dyn", ".rela.dyn", ".rela.plt", ".rel.dyn", ".rel.plt"),
    "unwind tables": (".eh_frame", ".eh_frame_hdr", ".gcc_except_table"),
    "imports": (".dynsym", ".dynstr", ".gnu.version", ".gnu.version_r", ".plt", ".got", ".got.plt"),
}

log = logging.getLogger(__name__)


def obtain_runtime(request: BuildRequest, runtime: RuntimeFolder, products: Sequence[Product] = ()) -> None:
    """Compiles it, unless a cache has it or another run has just done so."""
    store, key = RuntimeStore.of(request.plan), request.requirement.runtime_key(request.planned)
    with locks.locked(request.plan.cache.builds / "locks" / key):
        files.remove(runtime.folder)
        if not store.restore(key, runtime.folder):
            build_runtime(request, runtime, products)
            store.save(key, runtime.folder)
    seals.seal(runtime.folder)


def build_runtime(request: BuildRequest, runtime: RuntimeFolder, products: Sequence[Product] = ()) -> None:
    runtime.library.parent.mkdir(parents=True)
    linked = _link(request, runtime.folder.resolve() / runtime.library.name, products)
    _copy_headers_and_notices(request, runtime.shipped)
    if linked.messages:
        linked.messages.write(runtime.shipped / MESSAGES)
    target = request.planned.target
    dynamic = FINISHERS[target.binary](request, linked.library, runtime)
    for product in products:
        product.finish(request, runtime, dynamic.needs)
    Runtime(
        key=request.requirement.runtime_key(request.planned),
        ingredients=request.requirement.ingredients(request.planned),
        onnxruntime=request.plan.config.onnxruntime,
        source=request.sources.record,
        toolchain=request.toolchain.version(),
        engine=linked.engine,
        flags=(*linked.flags, *(f"-D{name}={value}" for name, value in request.settings.cmake_defines.items())),
        edits=linked.edits,
        trimmed_functions=linked.trimmed_functions,
        soname=dynamic.soname,
        needs=dynamic.needs,
        sizes=_sizes(runtime.library, linked, target.is_elf),
    ).write(runtime.record)


def _link(request: BuildRequest, library: Path, products: Sequence[Product]) -> Linked:
    if request.settings.engine != "fast" or not request.platform.has_fast_engine:
        return build_upstream(request, library)
    try:
        return build_fast(request, library, products)
    except UnsupportedTree as reason:
        if products or request.settings.trim:
            asked = f"formats: only the fast engine makes `{products[0].name}`" if products else TRIM_NEEDS_FAST
            raise OrtsmithError(
                f"build.{asked}, and it cannot build this ONNX Runtime: {reason}. Do without, or use another version."
            ) from reason
        if not request.platform.has_upstream_engine:
            raise OrtsmithError(
                f"onnxruntime: here only the fast engine builds {request.planned.target.name}, and it cannot build "
                f"this version: {reason}. Use a version that docs/support.md lists."
            ) from reason
        log.warning("%s: %s. Building the plain way, with build.py.", request.planned.target.name, reason)
        linked = build_upstream(request, library)
        return replace(linked, edits=linked.edits | {"fast engine": f"skipped: {reason}"})


def _copy_headers_and_notices(request: BuildRequest, shipped: Path) -> None:
    root, providers = request.sources.root, ("cpu", *request.requirement.features.providers)
    patterns = (*HEADERS, *(f"include/onnxruntime/core/providers/{name}/*.h" for name in providers))
    for pattern in patterns if request.platform.has_headers else ():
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
