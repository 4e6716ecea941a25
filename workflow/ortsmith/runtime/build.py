"""Makes a finished runtime: the library by either engine, and all that goes with it."""

import gzip
import logging
import shutil
from pathlib import Path

from ortsmith import files, processes
from ortsmith.environments.python import Python
from ortsmith.errors import OrtsmithError
from ortsmith.folders import ARCHIVE, RuntimeFolder
from ortsmith.formats import finders, wheel
from ortsmith.keys import PACKAGE, code_key, key_of
from ortsmith.outcomes import Runtime, Sizes
from ortsmith.runtime import elf, vendor, webassembly
from ortsmith.runtime.fast import bindings
from ortsmith.runtime.fast.engine import build_fast
from ortsmith.runtime.linked import Linked, UnsupportedTree
from ortsmith.runtime.order import Order
from ortsmith.runtime.upstream import build_upstream

API = "include/onnxruntime/core/session"
HEADERS = (f"{API}/onnxruntime_*.h",)
TRAINING_API = "orttraining/orttraining/training_api/include"
NOTICES = ("LICENSE", "ThirdPartyNotices.txt")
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
    finish = _finish_elf if target.is_elf else webassembly.finish if target.system == "wasm" else vendor.finish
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


def _finish_elf(order: Order, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    _split_symbols(order, unstripped, runtime.library, runtime.symbols)
    for companion in order.toolchain.companions:
        _strip(order, companion, runtime.library.with_name(companion.name))
    order.toolchain.check(sorted(runtime.library.parent.glob("*.so")))
    shutil.copy(_program(order, "runner"), runtime.runner)
    if order.requirement.features.training:
        shutil.copy(_program(order, "runner/trainer"), runtime.trainer)
        for header in (order.sources.root / TRAINING_API).glob("*.h"):
            files.copy(header, runtime.shipped / "include" / header.name)
    dynamic = elf.read_dynamic(runtime.library)
    if order.formats.static:
        (runtime.folder / ARCHIVE).rename(runtime.archive)
        _link_archive(order, runtime, finders.system_libraries(dynamic.needs))
    for python in order.formats.pythons:
        _pack_wheel(order, python, runtime)
    return dynamic


def _split_symbols(order: Order, unstripped: Path, stripped: Path, symbols: Path) -> None:
    objcopy = order.toolchain.tool("llvm-objcopy")
    processes.run([objcopy, "--only-keep-debug", unstripped, symbols], "Cannot extract the symbols")
    _strip(order, unstripped, stripped)
    unstripped.unlink()


def _strip(order: Order, unstripped: Path, library: Path) -> None:
    unloaded = ["--strip-all", "--remove-section=.comment", "--remove-section=.gnu.build.attributes"]
    processes.run([order.toolchain.tool("llvm-objcopy"), *unloaded, unstripped, library], "Cannot strip the library")


def _link_archive(order: Order, runtime: RuntimeFolder, system: list[str]) -> None:
    """As a C project would, so that the runner can load and verify the archive's code."""
    flags = ["-shared", "-s", "-fuse-ld=lld", "-nostdlib++", "-Wl,--gc-sections,--no-undefined"]
    libraries: processes.Command = ["-Wl,--undefined=OrtGetApiBase", runtime.archive, *(f"-l{name}" for name in system)]
    command = [*order.toolchain.compiler, *flags, *libraries, "-o", runtime.linked_archive]
    processes.run(command, f"{order.planned.target.name}: the static library does not link", env=order.environment)


def _pack_wheel(order: Order, python: Python, runtime: RuntimeFolder) -> None:
    root, release = order.sources.root, order.plan.config.onnxruntime
    name = bindings.module_name(python)
    stripped = runtime.library.with_name(name)
    _split_symbols(order, runtime.folder / name, stripped, runtime.symbols.with_name(f"{name}.debug"))
    package = wheel.package_files(root, release, stripped, order.requirement.operators)
    stripped.unlink()
    pybind11 = next(bindings.ensure_pybind11(root, python, order.plan.cache).glob("*.dist-info/**/LICENSE"))
    licences = {name: root / name for name in NOTICES} | {"LICENSE-pybind11": pybind11}
    version = wheel.wheel_version(release, order.requirement.runtime_key(order.planned))
    wheel.write_wheel(runtime.shipped / wheel.FOLDER, version, python, package, licences)


def _copy_headers_and_notices(order: Order, shipped: Path) -> None:
    root, providers = order.sources.root, ("cpu", *order.requirement.features.providers)
    patterns = (*HEADERS, *(f"include/onnxruntime/core/providers/{name}/*.h" for name in providers))
    for pattern in () if order.planned.target.system == "wasm" else patterns:
        for header in root.glob(pattern):
            files.copy(header, shipped / "include" / header.name)
    for name in NOTICES:
        files.copy(root / name, shipped / name)


def _program(order: Order, source: str) -> Path:
    """`source` is its folder in the package."""
    program = Path(source).name

    def compile_runner(folder: Path) -> None:
        sources = sorted((PACKAGE / source).glob("*.cc"))
        flags = ["-std=c++17", "-O1", "-s", "-fuse-ld=lld", "-ldl", "-pthread"]
        flags += [f"-I{order.sources.root / headers}" for headers in (API, TRAINING_API)]
        command = [*order.toolchain.compiler, *map(str, sources), *flags, "-o", str(folder / program)]
        processes.run(command, f"Cannot compile the {program}", env=order.environment)

    name = f"{order.planned.target.name}-{program}-{key_of(order.tools_key, code_key('runner', 'runtime/build.py'))}"
    return files.ensure_folder(order.plan.cache.objects / name, compile_runner) / program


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
