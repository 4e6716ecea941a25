"""The project of Python's extension module: the library's with RTTI, the bindings' sources and their one export."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.formats.wheel.mending import mended
from ortsmith.plan.plan import Plan
from ortsmith.runtime import elf
from ortsmith.runtime.fast import partitions
from ortsmith.runtime.fast.compiler import Compiler
from ortsmith.runtime.fast.engine import FastBuild
from ortsmith.runtime.fast.project import OWN, Project, Unit
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.environments.python import NUMPY, Python
from ortsmith.tools.sources.prepare import ensure_sources
from ortsmith.tools.sources.upstream import read_dependencies

MODULE = "onnxruntime_pybind11_state"
FOLDER = "onnxruntime/python"
TOOLS = ("onnxruntime_pybind_schema.cc", "onnxruntime_pybind_quant.cc", "onnxruntime_pybind_cuda_quant.cc")
_NO_RTTI = re.compile(r"-fno-rtti|-D\w+_NO_RTTI(=1)?")
_LIBRARY_ONLY = re.compile(r"--version-script=|--no-undefined$|-soname")

log = logging.getLogger(__name__)


def module_name(python: Python) -> str:
    return MODULE + python.extension_suffix


def ensure_pybind11(root: Path, python: Python, cache: Cache) -> Path:
    """Its makers' wheel, of the release that the tree names."""
    listed = read_dependencies(root).get("pybind11")
    release = re.search(r"/v(\d+\.\d+\.\d+)\.", listed.url) if listed else None
    if not release:
        raise OrtsmithError("build.formats: `wheel` needs a release of pybind11, and cmake/deps.txt names none.")
    return python.package(f"pybind11=={release[1]}", cache)


def headers_for(python: Python, plan: Plan) -> list[Path]:
    return [
        python.headers(plan.cache),
        python.package(NUMPY, plan.cache) / "numpy/_core/include",
        ensure_pybind11(ensure_sources(plan).root, python, plan.cache) / "pybind11/include",
    ]


def link_extension(build: FastBuild, python: Python, extension: Path) -> None:
    def link(command: Sequence[str]) -> None:
        build.run_linker([*command, partitions.SINGLE], extension)  # the bindings use the C++ API
        check_imports(extension)

    log.info("%s: building the bindings for Python %s", build.name, python.version)
    project = with_rtti(build.project)
    compiler = Compiler(build.request, project, build.overlay, build.folder / "rtti")
    build.complete(extension_project(project, python, build.request, build.folder), compiler, link)


def with_rtti(project: Project) -> Project:
    """For every source: pybind11 asks each exception for its type, wherever it was thrown."""
    units = (
        replace(unit, command=tuple(flag for flag in unit.command if not _NO_RTTI.fullmatch(flag)))
        for unit in project.units
    )
    return replace(project, units=tuple(units))


def extension_project(library: Project, python: Python, request: BuildRequest, folder: Path) -> Project:
    root, headers = request.sources.root, headers_for(python, request.plan)
    # The bindings include what the session does.
    session = next(unit for unit in library.units if unit.source.name == "inference_session.cc")
    command = (*session.command, "-fvisibility=hidden", f"-iquote{root / FOLDER}")
    command += tuple(f"-isystem{path}" for path in headers)
    sources = [path for path in sorted((root / FOLDER).glob("*.cc")) if path.name not in TOOLS]
    units = [Unit(mended(path, folder), OWN, command, takes_type_overrides=False) for path in sources]
    link = (*_shared_flags(library.link), "-Xlinker", f"--version-script={root / FOLDER / 'version_script.lds'}")
    project = replace(library, units=(*library.units, *units), link=link, exports=(f"PyInit_{MODULE}",))
    return project.with_sources([Path(__file__).with_name("no_tools.cc")])


def _shared_flags(link: tuple[str, ...]) -> list[str]:
    kept, words = [], iter(link)
    for word in words:
        flag = [word, next(words)] if word == "-Xlinker" else [word]
        kept += [] if _LIBRARY_ONLY.search(flag[-1]) else flag
    return kept


def check_imports(extension: Path) -> None:
    """The linker had to allow undefined symbols, as the interpreter supplies Python's when it loads the module."""
    missing = [name for name in elf.unversioned_imports(extension) if not name.startswith(("Py", "_Py"))]
    if missing:
        raise OrtsmithError(f"{extension.name} has undefined symbols: {', '.join(missing)}")
