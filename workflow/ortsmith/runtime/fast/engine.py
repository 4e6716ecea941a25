"""Configure once, compile what is reached, link."""

import logging
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from ortsmith import files, processes
from ortsmith.errors import OrtsmithError
from ortsmith.keys import code_key, key_of
from ortsmith.outcomes import Features
from ortsmith.runtime import buildpy
from ortsmith.runtime.fast import flags
from ortsmith.runtime.fast.attribution import attribute
from ortsmith.runtime.fast.closure import Closure
from ortsmith.runtime.fast.compiler import Compiler, Object
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.overlay import PER_SOURCE_TYPES, Overlay, write_overlay
from ortsmith.runtime.fast.project import configure
from ortsmith.runtime.fast.symbols import Reach
from ortsmith.runtime.fast.variants import Variants
from ortsmith.runtime.linked import Linked, UnsupportedTree
from ortsmith.runtime.order import Order

log = logging.getLogger(__name__)


def build_fast(order: Order, library: Path) -> Linked:
    # Contrib operators are switched off per build, in the one source that registers them.
    features = order.requirement.features.model_copy(update={"contrib_ops": True})
    command = buildpy.command(order, features, order.sources.root, Path())[1:]
    key = key_of(order.tools_key, command)
    folder = order.plan.cache.objects / f"{order.planned.target.name}-{key}"
    with files.locked(folder), ThreadPoolExecutor(order.compilers) as pool:
        folder.mkdir(exist_ok=True)
        folder.touch()  # `ortsmith cache` prunes by last use
        overlay = write_overlay(order.sources.root, folder)
        objects, found = _Build(order, features, overlay, folder, pool).link(library)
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
        self.compiler = Compiler(order, self.project, overlay, folder)
        pool.submit(self.compiler.precompiled_header)
        index = key_of(code_key("runtime/fast/locator.py"), [unit.source.name for unit in self.project.units])
        locator = Locator(self.project.units, folder / f"index-{index}.json")
        self.closure = Closure(self.project, locator, variants.result(), self.compiler, pool)

    def link(self, library: Path) -> tuple[list[Object], Reach]:
        objects, found = self.closure.resolve()
        try:
            self._run_linker([objects[position] for position in sorted(found.linked)], found.undefined, library)
        except OrtsmithError as error:
            if "undefined" not in str(error):
                raise
            log.warning("%s: a symbol was not where it seemed to be, so more sources are compiled.", self.name)
            if not self.closure.widen():
                raise
            return self.link(library)
        counts = (self.compiler.compiled, len(found.linked), len(self.project.units))
        log.info("%s: compiled %d sources, and linked %d of %d", self.name, *counts)
        return objects, found

    def _run_linker(self, objects: list[Object], undefined: list[str], library: Path) -> None:
        # The linker keeps the first copy of an inline function, and the hot one is the one to keep.
        inputs = [str(each.path) for each in sorted(objects, key=lambda each: not flags.is_hot(each.unit))]
        defined = {symbol for each in objects for symbol in each.symbols.strong}
        inputs += self.order.toolchain.link_arguments(undefined, defined, self.folder)
        compiler, *settings = self.project.link
        command = [compiler, *inputs, *flags.link(self.order.planned.target), *settings]
        command += [f"-Wl,--threads={self.order.compilers}", "-o", str(self.order.toolchain.link_output(library))]
        processes.run(command, f"{self.name}: cannot link the library", env=self.order.environment)
