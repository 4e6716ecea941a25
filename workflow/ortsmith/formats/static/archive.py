"""A static archive of the very machine code that the shared library's link generated.

It holds one object, in which only the C API is global. So the link-time optimizer still saw every caller, the
user's linker meets no bitcode, and no symbol can clash with their own protobuf or Abseil.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ortsmith.base import processes
from ortsmith.formats.finders import system_libraries
from ortsmith.plan.runtime import ARCHIVE, RuntimeFolder
from ortsmith.runtime.fast.engine import FastBuild, Product
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.platforms.toolchain import Toolchain

GENERATED = "generated.o"
# The final link adds its own, to fit its C library.
_SYSTEM = re.compile(r"crt\w*\.o|\w+_nonshared\.a")
_INPUT = re.compile(r"^(.+\.[ao])(?:\((.+)\))?$", re.MULTILINE)
_ELF = b"\x7fELF"


class Archive(Product):
    name = "static"

    def link_flags(self, scratch: Path) -> list[str]:
        """They make the linker print its inputs and keep its machine code."""
        return ["-Wl,--trace", "-Xlinker", f"--lto-obj-path={scratch / GENERATED}"]

    def link(self, build: FastBuild, library: Path) -> None:
        exports, toolchain = build.project.exports, build.request.toolchain
        write_archive(build.linker_output, build.scratch, exports, toolchain, library.with_name(ARCHIVE))

    def finish(self, request: BuildRequest, runtime: RuntimeFolder, needs: Iterable[str]) -> None:
        (runtime.folder / ARCHIVE).rename(runtime.archive)
        _link_archive(request, runtime, system_libraries(needs))


def write_archive(trace: str, scratch: Path, exports: Collection[str], toolchain: Toolchain, archive: Path) -> None:
    def run(tool: str, *arguments: str | Path) -> None:
        command = [toolchain.tool(tool), *arguments]
        processes.run(command, f"{toolchain.target.name}: cannot make the static library", cwd=scratch)

    inputs = sorted(scratch.glob(f"{GENERATED}*"))
    members: dict[Path, list[str]] = {}
    for name, member in _INPUT.findall(trace):
        path = Path(name)
        if _SYSTEM.fullmatch(path.name):
            continue
        if member:
            members.setdefault(path, []).append(member)
        elif _is_machine_code(path):
            inputs.append(path)
    for path, names in members.items():
        # Given whole, it would also supply what the shared library imports from libstdc++.so.
        if path.name == "libstdc++.a":
            run("llvm-ar", "x", path, *names)
            inputs += [scratch / name for name in names]
        else:
            inputs.append(path)
    # No --gc-sections: in a relocatable link it drops the unwind tables.
    run("ld.lld", "--relocatable", *inputs, "-o", "onnxruntime.o")
    # Left in a group, a function that is now local would be discarded in favour of the user's of that name.
    # lld can dissolve groups itself only from version 19.
    unneeded = ["--strip-debug", *(f"--remove-section={name}" for name in (".group", ".comment", ".llvm_addrsig"))]
    # Like a shared library's, its constructors run before the program's, which may make a global Ort::Env.
    early = "--rename-section=.init_array=.init_array.102"
    run("llvm-objcopy", *unneeded, early, *(f"--keep-global-symbol={name}" for name in exports), "onnxruntime.o")
    run("llvm-ar", "rcsD", archive, "onnxruntime.o")


def _is_machine_code(path: Path) -> bool:
    if not path.exists():  # the driver compiled a source on the way, to bitcode
        return False
    with path.open("rb") as file:
        return file.read(len(_ELF)) == _ELF


def _link_archive(request: BuildRequest, runtime: RuntimeFolder, system: list[str]) -> None:
    """As a C project would, so that the runner can load and verify the archive's code."""
    flags = ["-shared", "-s", "-fuse-ld=lld", "-nostdlib++", "-Wl,--gc-sections,--no-undefined"]
    libraries: processes.Command = ["-Wl,--undefined=OrtGetApiBase", runtime.archive, *(f"-l{name}" for name in system)]
    command = [*request.toolchain.compiler, *flags, *libraries, "-o", runtime.linked_archive]
    processes.run(command, f"{request.planned.target.name}: the static library does not link", env=request.environment)
