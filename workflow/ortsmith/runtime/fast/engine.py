"""Configure once, compile what is reached, link."""

import logging
import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from ortsmith import files, processes
from ortsmith.code_keys import code_key
from ortsmith.environments.python import Python
from ortsmith.errors import OrtsmithError
from ortsmith.folders import ARCHIVE
from ortsmith.keys import key_of
from ortsmith.outcomes import Features
from ortsmith.runtime import buildpy
from ortsmith.runtime.fast import archive, bindings, flags, partitions
from ortsmith.runtime.fast.attribution import attribute
from ortsmith.runtime.fast.closure import Closure
from ortsmith.runtime.fast.compiler import Compiler, Object
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.overlay import PER_SOURCE_TYPES, Overlay, write_overlay
from ortsmith.runtime.fast.project import Project, configure
from ortsmith.runtime.fast.symbols import Reach
from ortsmith.runtime.fast.variants import Variants
from ortsmith.runtime.linked import Linked, UnsupportedTree
from ortsmith.runtime.order import Order

log = logging.getLogger(__name__)


def build_fast(order: Order, library: Path) -> Linked:
    """Writes the archive and the extension modules, if the order has them, beside the library."""
    # Contrib operators are switched off per build, in the one source that registers them.
    features = order.requirement.features.model_copy(update={"contrib_ops": True})
    command = buildpy.command(order, features, order.sources.root, Path())[1:]
    key = key_of(order.tools_key, command)
    folder = order.plan.cache.objects / f"{order.planned.target.name}-{key}"
    with files.locked(folder), ThreadPoolExecutor(order.compilers) as pool:
        folder.mkdir(exist_ok=True)
        folder.touch()  # `ortsmith cache` prunes by last use
        overlay = write_overlay(order.sources.root, folder)
        build = _Build(order, features, overlay, folder, pool)
        objects, found = build.link_library(library)
        for python in order.formats.pythons:
            build.link_extension(python, library.with_name(bindings.module_name(python)))
    added = dict.fromkeys((*flags.COMPILE, *flags.link(order.planned.target)))
    used = (*buildpy.feature_flags(order, order.requirement.features), *added)
    return Linked(library, "fast", used, overlay.outcomes, *attribute(library, objects, found, order.toolchain))


class _Build:
    def __init__(self, order: Order, features: Features, overlay: Overlay, folder: Path, pool: Executor) -> None:
        if not overlay.has(PER_SOURCE_TYPES):
            raise UnsupportedTree("its type overrides have no insertion point")
        self.order = order
        self.name = order.planned.target.name
        self.folder = folder
        variants = pool.submit(Variants, order, overlay)
        self.project = configure(order, features, folder).with_sources(order.toolchain.own_sources)
        self.overlay = overlay
        self.compiler = Compiler(order, self.project, overlay, folder)
        pool.submit(self.compiler.precompile_header)
        index = key_of(code_key(Locator.__module__), [unit.source.name for unit in self.project.units])
        self.locator = Locator(self.project.units, folder / f"index-{index}.json")
        self.variants = variants.result()
        self.pool = pool

    def link_library(self, library: Path) -> tuple[list[Object], Reach]:
        def link(command: Sequence[str]) -> None:
            if not self.order.formats.static:
                self._run_linker(command, library)
                return
            with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
                trace = self._run_linker([*command, *archive.tracing_flags(Path(scratch))], library)
                exports, toolchain = self.project.exports, self.order.toolchain
                archive.write_archive(trace, Path(scratch), exports, toolchain, library.with_name(ARCHIVE))

        objects, found = self._complete(self.project, self.compiler, link)
        if self.order.planned.target.is_elf and partitions.needs_single(library, found, self.order.toolchain):
            link([*self._command(self.project, objects, found), partitions.SINGLE])
        return objects, found

    def link_extension(self, python: Python, extension: Path) -> None:
        def link(command: Sequence[str]) -> None:
            self._run_linker([*command, partitions.SINGLE], extension)  # the bindings use the C++ API
            bindings.check_imports(extension)

        log.info("%s: building the bindings for Python %s", self.name, python.version)
        project = bindings.with_rtti(self.project)
        compiler = Compiler(self.order, project, self.overlay, self.folder / "rtti")
        self._complete(bindings.extension_project(project, python, self.order), compiler, link)

    def _complete(
        self, project: Project, compiler: Compiler, link: Callable[[Sequence[str]], None]
    ) -> tuple[list[Object], Reach]:
        """Compiles until `link` finds no undefined symbol."""
        closure = Closure(project, self.locator, self.variants, compiler, self.pool)
        while True:
            objects, found = closure.resolve()
            try:
                link(self._command(project, objects, found))
                break
            except OrtsmithError as error:
                # No source has the compiler's own functions, such as __ashldi3.
                if not re.search(r"undefined (?!symbol: __\w+$)", str(error), re.MULTILINE):
                    raise
                log.debug("%s", error)
                log.warning("%s: a symbol was not where it seemed to be, so more sources are compiled.", self.name)
                if not closure.widen():
                    raise
        counts = (compiler.compiled, len(found.linked), len(project.units))
        log.info("%s: compiled %d sources, and linked %d of %d", self.name, *counts)
        return objects, found

    def _command(self, project: Project, compiled: list[Object], found: Reach) -> list[str]:
        objects = [compiled[position] for position in sorted(found.linked)]
        # The linker keeps the first copy of an inline function, and the hot one is the one to keep.
        inputs = [str(each.path) for each in sorted(objects, key=lambda each: not flags.is_hot(each.unit))]
        defined = {symbol for each in objects for symbol in each.symbols.strong}
        inputs += self.order.toolchain.link_arguments(found.undefined, defined, self.folder)
        compiler, *settings = project.link
        return [
            compiler,
            *inputs,
            *flags.link(self.order.planned.target),
            *settings,
            f"-Wl,--threads={self.order.compilers}",
        ]

    def _run_linker(self, command: Sequence[str], output: Path) -> str:
        failure = f"{self.name}: cannot link the library"
        return processes.run(
            [*command, "-o", self.order.toolchain.link_output(output)], failure, env=self.order.environment
        )
