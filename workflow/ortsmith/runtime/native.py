"""Finishing a Linux or Android runtime: its symbols, its programs and its other formats."""

import shutil
from pathlib import Path

from ortsmith import files, processes, seals
from ortsmith.code_keys import code_key
from ortsmith.environments.python import Python
from ortsmith.folders import ARCHIVE, RuntimeFolder
from ortsmith.formats import finders, wheel
from ortsmith.keys import key_of
from ortsmith.runtime import elf
from ortsmith.runtime.fast import bindings
from ortsmith.runtime.order import RUNNER, Order
from ortsmith.sources.tree import API, NOTICES, TRAINING_API


def finish(order: Order, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    _split_symbols(order, unstripped, runtime.library, runtime.symbols)
    for companion in order.toolchain.companions:
        _strip(order, companion, runtime.library.with_name(companion.name))
    order.toolchain.check(sorted(runtime.library.parent.glob("*.so")))
    shutil.copy(_program(order, RUNNER), runtime.runner)
    if order.requirement.features.training:
        shutil.copy(_program(order, RUNNER / "trainer"), runtime.trainer)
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


def _program(order: Order, source: Path) -> Path:
    program = source.name

    def compile_runner(folder: Path) -> None:
        sources = sorted(source.glob("*.cc"))
        flags = ["-std=c++17", "-O1", "-s", "-fuse-ld=lld", "-ldl", "-pthread"]
        flags += [f"-I{order.sources.root / headers}" for headers in (API, TRAINING_API)]
        command = [*order.toolchain.compiler, *map(str, sources), *flags, "-o", str(folder / program)]
        processes.run(command, f"Cannot compile the {program}", env=order.environment)

    name = f"{order.planned.target.name}-{program}-{key_of(order.tools_key, code_key(__name__))}"
    return seals.ensure_folder(order.plan.cache.objects / name, compile_runner) / program
