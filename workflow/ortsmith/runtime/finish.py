"""From the linker's output to a finished runtime, for each kind of binary."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from ortsmith.base import files, processes, seals
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.config.targets import Binary
from ortsmith.plan.runtime import RuntimeFolder
from ortsmith.runtime import elf, pe
from ortsmith.runtime.edits.edit import apply_edits, write_source
from ortsmith.runtime.edits.mingw import SHIPPED_HEADERS
from ortsmith.runtime.request import RUNNER, BuildRequest
from ortsmith.tools.platforms.toolchain import VendorToolchain
from ortsmith.tools.sources.tree import API, TRAINING_API

_WORKER_BY_NAME = re.compile(r'new Worker\(new URL\("[^"]+", ?import\.meta\.url\)')


def _finish_elf(request: BuildRequest, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    split_symbols(request, unstripped, runtime.library, runtime.symbols)
    for companion in request.toolchain.companions:
        _strip(request, companion, runtime.library.with_name(companion.name))
    request.toolchain.check(sorted(runtime.library.parent.glob("*.so")))
    shutil.copy(_program(request, RUNNER), runtime.runner)
    if request.requirement.features.training:
        shutil.copy(_program(request, RUNNER / "trainer"), runtime.trainer)
        for header in (request.sources.root / TRAINING_API).glob("*.h"):
            files.copy(header, runtime.shipped / "include" / header.name)
    return elf.read_dynamic(runtime.library)


def split_symbols(request: BuildRequest, unstripped: Path, stripped: Path, symbols: Path) -> None:
    objcopy = request.toolchain.tool("llvm-objcopy")
    processes.run([objcopy, "--only-keep-debug", unstripped, symbols], "Cannot extract the symbols")
    _strip(request, unstripped, stripped)
    unstripped.unlink()


def _strip(request: BuildRequest, unstripped: Path, library: Path) -> None:
    unloaded = ["--strip-all", "--remove-section=.comment", "--remove-section=.gnu.build.attributes"]
    processes.run([request.toolchain.tool("llvm-objcopy"), *unloaded, unstripped, library], "Cannot strip the library")


def _program(request: BuildRequest, source: Path) -> Path:
    program = source.name + ".exe" * (request.planned.target.binary == "pe")

    def compile_runner(folder: Path) -> None:
        sources = sorted(source.glob("*.cc"))
        flags = ["-std=c++17", "-O1", "-s", "-fuse-ld=lld", *request.toolchain.program_flags]
        flags += [f"-I{request.sources.root / headers}" for headers in (API, TRAINING_API)]
        command = [*request.toolchain.compiler, *map(str, sources), *flags, "-o", str(folder / program)]
        processes.run(command, f"Cannot compile the {program}", env=request.environment)

    name = f"{request.planned.target.name}-{program}-{key_of(request.tools_key, code_key(__name__))}"
    return seals.ensure_folder(request.plan.cache.objects / name, compile_runner) / program


def _finish_pe(request: BuildRequest, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    _strip(request, unstripped, runtime.library)
    unstripped.rename(runtime.symbols)  # its symbols cannot be kept apart from the code
    for name, text in apply_edits(SHIPPED_HEADERS, request.sources.root, request.requirement).texts.items():
        write_source(runtime.shipped / "include" / Path(name).name, text)
    pe.write_import_library(runtime.library, request.toolchain)
    shutil.copy(_program(request, RUNNER), runtime.runner)
    return elf.Dynamic("", dict.fromkeys(pe.imported_libraries(runtime.library, request.toolchain), ()))


def _finish_vendor(request: BuildRequest, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    toolchain = request.toolchain
    assert isinstance(toolchain, VendorToolchain)
    files.copy(unstripped, runtime.symbols)
    for product in toolchain.products(Path()):
        shutil.move(unstripped.with_name(product.name), runtime.library.with_name(product.name))
    toolchain.prepare(runtime.library)
    if toolchain.compiler:
        sources = sorted(RUNNER.glob("*.cc"))
        flags = ["-std=c++17", "-O1", f"-I{runtime.shipped / 'include'}", "-o", str(runtime.runner)]
        processes.run([*toolchain.compiler, *sources, *flags], "Cannot compile the runner", env=request.environment)
    return elf.Dynamic("", {})


def _finish_wasm(request: BuildRequest, unstripped: Path, runtime: RuntimeFolder) -> elf.Dynamic:
    strip = [request.toolchain.tool("llvm-objcopy"), "--strip-all", str(unstripped), str(runtime.library)]
    processes.run(strip, "Cannot strip the library")
    runtime.library.chmod(0o644)
    script = request.toolchain.link_output(unstripped)
    # Threads must start from the script under whichever name a bundler or a CDN gives it.
    text = _WORKER_BY_NAME.sub("new Worker(new URL(import.meta.url)", script.read_text(encoding="utf-8"))
    files.write_text(runtime.library.with_name(script.name), text)
    script.unlink()
    unstripped.rename(runtime.symbols)  # WebAssembly has no separate file of symbols
    files.copy(RUNNER / "runner.js", runtime.runner)
    return elf.Dynamic("", {})


FINISHERS: dict[Binary, Callable[[BuildRequest, Path, RuntimeFolder], elf.Dynamic]] = {
    "elf": _finish_elf,
    "pe": _finish_pe,
    "wasm": _finish_wasm,
    "vendor": _finish_vendor,
}
