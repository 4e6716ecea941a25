"""Configure once, compile what is reached, link."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

from ortsmith.base import files, locks, processes, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.plan.requirement import Features
from ortsmith.plan.runtime import RuntimeFolder
from ortsmith.runtime import buildpy
from ortsmith.runtime.edits.edit import write_source
from ortsmith.runtime.edits.headers import PER_SOURCE_TYPES
from ortsmith.runtime.edits.own_kernels import own_sources
from ortsmith.runtime.fast import flags, partitions, relocations
from ortsmith.runtime.fast.attribution import attribute
from ortsmith.runtime.fast.bundles import bundles
from ortsmith.runtime.fast.closure import Closure
from ortsmith.runtime.fast.compiler import Compiler, Object
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.messages import collect_messages
from ortsmith.runtime.fast.project import OWN_KERNELS, Project, configure
from ortsmith.runtime.fast.symbols import Reach
from ortsmith.runtime.fast.variants import Variants
from ortsmith.runtime.request import BuildRequest, Linked, UnsupportedTree

log = logging.getLogger(__name__)


class Product:
    """What is made from a runtime's objects besides the shared library."""

    name: ClassVar[str]

    def link_flags(self, scratch: Path) -> list[str]:
        """For the shared library's own link."""
        return []

    def link(self, build: "FastBuild", library: Path) -> None:
        """Called once `library` is linked. What it writes goes beside that."""

    def finish(self, request: BuildRequest, runtime: RuntimeFolder, needs: Iterable[str]) -> None:
        """Puts it among the runtime's shipped files. `needs` are the libraries that the shared one loads."""


def build_fast(request: BuildRequest, library: Path, products: Sequence[Product]) -> Linked:
    # Contrib operators are switched off per build, in the one source that registers them.
    features = request.requirement.features.model_copy(update={"contrib_ops": True})
    command = buildpy.command(request, features, request.sources.root, Path())[1:]
    folder = request.plan.cache.objects / f"{request.planned.target.name}-{key_of(request.tools_key, command)}"
    with (
        locks.locked(folder),
        ThreadPoolExecutor(request.compilers) as pool,
        tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch,
    ):
        folder.mkdir(exist_ok=True)
        folder.touch()  # `ortsmith cache` prunes by last use
        build = FastBuild(request, features, folder, pool, Path(scratch))
        objects, found = build.link_library(
            library, [flag for each in products for flag in each.link_flags(build.scratch)]
        )
        for product in products:
            product.link(build, library)
    added = dict.fromkeys((*flags.COMPILE, *flags.link(request.planned.target)))
    used = (*buildpy.feature_flags(request, request.requirement.features), *added)
    code_sizes, kernel_groups = attribute(library, objects, found, request.toolchain)
    sources = [objects[position].unit.source for position in found.linked]
    units = build.project.units
    sources += [units[each].source for bundle in bundles(units, build.variants.can_share_headers) for each in bundle]
    messages = collect_messages(request.sources.root, sources) if "messages" in request.settings.trimmed else None
    outcomes, trimmed = build.variants.edited.outcomes, tuple(build.variants.trimmed_functions)
    return Linked(library, "fast", used, outcomes, code_sizes, kernel_groups, trimmed, messages)


class FastBuild:
    def __init__(self, request: BuildRequest, features: Features, folder: Path, pool: Executor, scratch: Path) -> None:
        self.request = request
        self.name = request.planned.target.name
        self.folder = folder
        self.pool = pool
        self.scratch = scratch
        self.linker_output = ""
        """Of the shared library's last link."""
        variants = pool.submit(Variants, request)
        self.project = configure(request, features, folder).with_sources(request.toolchain.own_sources)
        self.project = self.project.with_sources(self._own_kernels(), OWN_KERNELS)
        self.variants = variants.result()
        if not self.variants.edited.has(PER_SOURCE_TYPES):
            raise UnsupportedTree("its type overrides have no insertion point")
        self.overlay = self.variants.overlay_flags(folder)
        self.compiler = Compiler(request, self.project, self.overlay, folder)
        pool.submit(self.compiler.precompile_header)
        index = key_of(code_key(Locator.__module__), [unit.source.name for unit in self.project.units])
        self.locator = Locator(self.project.units, folder / f"index-{index}.json")

    def _own_kernels(self) -> list[Path]:
        """In a folder that is named after all of them, since an object's key does not cover headers."""
        texts = {Path(name).name: text for name, text in own_sources(self.request.requirement).items()}

        def fill(folder: Path) -> None:
            for name, text in texts.items():
                write_source(folder / name, text)

        return sorted(seals.ensure_folder(self.folder / f"kernels-{key_of(texts)}", fill).glob("*.cc")) if texts else []

    def link_library(self, library: Path, added: Sequence[str]) -> tuple[list[Object], Reach]:
        packed = relocations.link_flags(self.request, self.folder)

        def link(command: Sequence[str]) -> None:
            files.keep_only(self.scratch, ())
            self.linker_output = self.run_linker([*command, *added, *packed], library)

        objects, found = self.complete(self.project, self.compiler, link)
        single = partitions.SINGLE_BY_BINARY.get(self.request.planned.target.binary)
        if single and partitions.needs_single(library, found, self.request.toolchain):
            link([*self._command(self.project, objects, found), single])
        return objects, found

    def complete(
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
        log.info("%s: compiled %d objects, and linked %d", self.name, compiler.compiled, len(found.linked))
        return objects, found

    def _command(self, project: Project, compiled: list[Object], found: Reach) -> list[str]:
        objects = [compiled[position] for position in sorted(found.linked)]
        # The linker keeps the first copy of an inline function, and the hot one is the one to keep.
        inputs = [str(each.path) for each in sorted(objects, key=lambda each: not flags.is_hot(each.unit))]
        defined = {symbol for each in objects for symbol in each.symbols.strong}
        inputs += self.request.toolchain.link_arguments(found.undefined, defined, self.folder)
        compiler, *settings = project.link
        return [
            compiler,
            *inputs,
            *flags.link(self.request.planned.target),
            *settings,
            f"-Wl,--threads={self.request.compilers}",
        ]

    def run_linker(self, command: Sequence[str], output: Path) -> str:
        failure = f"{self.name}: cannot link the library"
        return processes.run(
            [*command, "-o", self.request.toolchain.link_output(output)], failure, env=self.request.environment
        )
