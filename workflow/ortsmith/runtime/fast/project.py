"""ONNX Runtime's configured build, read back as plain commands."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from pydantic import TypeAdapter

from ortsmith.base import files, processes, seals
from ortsmith.base.package import code_key
from ortsmith.plan.requirement import OPERATORS, Features
from ortsmith.runtime import buildpy
from ortsmith.runtime.edits.edit import read_source
from ortsmith.runtime.edits.own_kernels import ADAPTER
from ortsmith.runtime.fast.generated import generate
from ortsmith.runtime.reducer import GENERATED
from ortsmith.runtime.request import BuildRequest, UnsupportedTree
from ortsmith.tools.platforms.toolchain import Toolchain

KERNELS = "onnxruntime_providers"
OWN = "ortsmith"
OWN_KERNELS = "ortsmith_kernels"
_VERSION_SCRIPT = "--version-script="
_EXPORT = re.compile(r"^\s*(\w+)(?:;| @\d+)", re.MULTILINE)
"""In a version script or a `.def` file."""
_OBJECTS = (".o", ".obj")
_WASM_ENTRY = "OrtInit"
"""Its source marks each of the other exports as used."""
_EMSCRIPTEN_SETTING = re.compile(r"""(?<=[ "])-s +(?="?[A-Z_]+=)""")
"""As one word, it cannot be taken for the linker's `-s`."""


@dataclass(frozen=True)
class Unit:
    """A source that the library may need."""

    source: Path
    component: str
    """Its CMake target."""
    command: tuple[str, ...]
    """The compiler and its flags, without warnings, input or output."""
    takes_type_overrides: bool

    @property
    def is_assembly(self) -> bool:
        return self.source.suffix.lower() in (".s", ".asm")

    @property
    def is_machine_code(self) -> bool:
        """Our kernels gain nothing from link-time optimization, and would be generated again at every link."""
        return self.is_assembly or (self.component == OWN_KERNELS and self.source.name != ADAPTER)

    @property
    def reduced_name(self) -> str | None:
        """For a registration file, its path in the reducer's output."""
        return self.source.as_posix().rpartition(f"{GENERATED}/")[2] if GENERATED in self.source.parts else None

    @cached_property
    def settings(self) -> frozenset[str]:
        """Its flags, without the paths."""
        return frozenset(flag for flag in self.command if not flag.startswith(("-I", "-isystem", "/")))

    @cached_property
    def text(self) -> str:
        return read_source(self.source)


@dataclass(frozen=True)
class Project:
    units: tuple[Unit, ...]
    link: tuple[str, ...]
    """The link command, without objects or output."""
    exports: tuple[str, ...]

    @cached_property
    def typical(self) -> Unit:
        """A kernel source with the flags that most of them have."""
        kernels = [unit for unit in self.units if unit.component == KERNELS]
        usual = Counter(unit.settings for unit in kernels).most_common(1)[0][0]
        return next(unit for unit in kernels if unit.settings == usual)

    def with_sources(self, sources: Iterable[Path], component: str = OWN) -> "Project":
        """Adds sources of our own."""
        own = (Unit(source, component, self.typical.command, takes_type_overrides=False) for source in sources)
        return replace(self, units=(*self.units, *own))


def configure(request: BuildRequest, features: Features, folder: Path) -> Project:
    """Configures once, for no operators: the files that depend on them are generated per build."""

    def run_cmake(cmake: Path) -> None:
        files.write_text(cmake / OPERATORS, "")
        command = buildpy.command(request, features, request.sources.root, cmake / OPERATORS)
        failure = f"{request.planned.target.name}: CMake cannot configure ONNX Runtime"
        processes.run([*command, "--build_dir", cmake, "--update"], failure, env=request.environment)
        read(cmake)  # it generates sources, which must be there to be sealed

    @cache
    def read(cmake: Path) -> bytes:
        return adapter.dump_json(_read(request, cmake / request.settings.config))

    adapter = TypeAdapter(Project)
    cmake = seals.ensure_folder(folder / "cmake", run_cmake)
    stored = folder / f"project-{code_key(__name__, type(request.toolchain).__module__)}.json"
    return adapter.validate_json(
        seals.ensure_file(stored, lambda _: files.write_bytes(stored, read(cmake))).read_bytes()
    )


def _read(request: BuildRequest, build: Path) -> Project:
    def ninja(*arguments: str) -> str:
        command = [str(request.toolchain.build_tools / "ninja"), f"-j{request.compilers}", *arguments]
        return processes.run(command, "Ninja failed", cwd=build, env=request.environment)

    steps = {step["output"]: step for step in json.loads(ninja("-t", "compdb", "-x"))}
    target = request.planned.target
    output, mark = (
        request.toolchain.link_output(Path(target.library)).name,
        "--no-entry" if target.binary == "wasm" else "-shared",
    )
    links = [step["command"] for name, step in steps.items() if name.startswith(output) and mark in step["command"]]
    if len(links) != 1:
        raise UnsupportedTree(f"its CMake files do not link {output} in one step")
    link = request.toolchain.understood(_program(links[0], mark))
    inputs = [argument for argument in link if argument in steps and argument.endswith((*_OBJECTS, ".a"))]
    objects = [
        member
        for name in dict.fromkeys(inputs)
        for member in (shlex.split(steps[name]["command"]) if name.endswith(".a") else [name])
        if member.endswith(_OBJECTS)
    ]
    units = tuple(_unit(steps[name], build, request.toolchain) for name in dict.fromkeys(objects))
    if not any(unit.component == KERNELS for unit in units):
        raise UnsupportedTree(f"it has no {KERNELS} library")
    scripts = [
        Path(word.split(_VERSION_SCRIPT)[-1]) for word in link if _VERSION_SCRIPT in word or word.endswith(".def")
    ]
    if target.binary != "wasm" and not scripts:
        raise UnsupportedTree("its link has no list of exported symbols")
    generated = [path for path in (*scripts, *(unit.source for unit in units)) if not path.exists()]
    if lost := [path for path in generated if not path.is_relative_to(build)]:
        raise UnsupportedTree(f"its CMake files name {lost[0].name}, which is missing")
    generate((str(path.relative_to(build)) for path in generated), build, ninja, request.environment)
    exports = _EXPORT.findall(scripts[0].read_text()) if scripts else [_WASM_ENTRY]
    # Every cut of a source relies on it: what was needed after all must fail the link.
    strict = ("-Wl,--no-undefined",) if target.is_elf else ()
    return Project(units, (*_link_flags(link[0], link[1:], set(inputs)), *strict), tuple(exports))


def _program(line: str, flag: str) -> list[str]:
    """The one command of a shell line that has `flag`."""
    words = shlex.split(_EMSCRIPTEN_SETTING.sub("-s", line))
    ends = [-1, *(n for n, word in enumerate(words) if word == "&&"), len(words)]
    return next(words[a + 1 : b] for a, b in pairwise(ends) if flag in words[a + 1 : b])


def _unit(step: dict[str, str], build: Path, toolchain: Toolchain) -> Unit:
    words = toolchain.understood(_program(step["command"], "-c"))
    component = re.search(r"CMakeFiles/(.+?)\.dir/", step["output"])
    if "-MD" not in words or not component:
        raise UnsupportedTree(f"its CMake files compile {Path(step['file']).name} in an unknown way")
    flags = [word for word in words[: words.index("-MD")] if not re.match(r"-W(?![alp],)|-w$|-pedantic", word)]
    own = [flag for flag in flags if GENERATED not in flag]
    return Unit(build / step["file"], component[1], tuple(own), takes_type_overrides=own != flags)


def _link_flags(compiler: str, arguments: list[str], inputs: set[str]) -> tuple[str, ...]:
    kept, words = [compiler], iter(arguments)
    for word in words:
        flag = [word, next(words)] if word in ("-o", "-Xlinker") else [word]
        # The library loads nothing from its own folder, and its symbols are split off afterwards.
        if word not in inputs | {"-o", "-s"} and not re.search("--dependency-file|-rpath", flag[-1]):
            kept += [part.replace("\\$", "$") for part in flag]
    return tuple(kept)
