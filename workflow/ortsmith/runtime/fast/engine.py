"""Configure once, compile what is reached, link."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ortsmith import files, processes
from ortsmith.errors import OrtsmithError
from ortsmith.keys import code_key, key_of
from ortsmith.runtime import buildpy, libstdcxx
from ortsmith.runtime.fast import flags
from ortsmith.runtime.fast.attribution import attribute
from ortsmith.runtime.fast.closure import Closure
from ortsmith.runtime.fast.compiler import Compiler, Object
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.overlay import PER_SOURCE_TYPES, SNIPPETS, write_overlay
from ortsmith.runtime.fast.project import Project, configure
from ortsmith.runtime.fast.symbols import Reach
from ortsmith.runtime.fast.variants import Variants
from ortsmith.runtime.linked import Linked, UnsupportedTree
from ortsmith.runtime.order import Order

log = logging.getLogger(__name__)


def build_fast(order: Order, library: Path) -> Linked:
    name = order.planned.target.name
    # Contrib operators are switched off per build, in the one source that registers them.
    features = order.requirement.features.model_copy(update={"contrib_ops": True})
    command = buildpy.command(order, features, order.sources.root, Path())[1:]
    folder = (
        order.plan.cache.objects / f"{name}-{key_of(order.tools_key, command, code_key('runtime/fast/project.py'))}"
    )
    with files.locked(folder), ThreadPoolExecutor(order.compilers) as pool:
        folder.mkdir(exist_ok=True)
        folder.touch()  # `ortsmith cache` prunes by last use
        overlay = write_overlay(order.sources.root, folder)
        if not overlay.has(PER_SOURCE_TYPES):
            raise UnsupportedTree("its type overrides have no insertion point")
        variants = pool.submit(Variants, order, overlay)
        project = configure(order, features, folder).with_source(SNIPPETS / "old_libstdcxx.cc")
        compiler = Compiler(order, project, overlay, folder)
        pool.submit(compiler.precompiled_header)
        locator = Locator(project.units, folder / f"index-{code_key('runtime/fast/locator.py')}.json")
        closure = Closure(project, locator, variants.result(), compiler, pool)
        while True:
            objects, found = closure.resolve()
            try:
                _link(order, project, objects, found, library, folder)
                break
            except OrtsmithError as error:
                if "undefined" not in str(error):
                    raise
                log.warning("%s: a symbol was not where it seemed to be, so more sources are compiled.", name)
                if not closure.widen():
                    raise
    log.info(
        "%s: compiled %d sources, and linked %d of %d", name, compiler.compiled, len(found.linked), len(project.units)
    )
    used = (*buildpy.feature_flags(order, order.requirement.features), *dict.fromkeys((*flags.COMPILE, *flags.LINK)))
    return Linked(library, "fast", used, overlay.outcomes, *attribute(library, objects, found, order.toolchain))


def _link(order: Order, project: Project, objects: list[Object], found: Reach, library: Path, folder: Path) -> None:
    # The linker keeps the first copy of an inline function, and the hot one is the one to keep.
    linked = sorted(
        (objects[position] for position in sorted(found.linked)), key=lambda one: not flags.is_hot(one.unit)
    )
    compiler, *settings = project.link
    defined = {symbol for one in linked for symbol in one.symbols.strong}
    inputs = [str(one.path) for one in linked]
    inputs += libstdcxx.link_arguments(found.undefined, defined, order.toolchain, folder)
    command = [compiler, *inputs, *flags.LINK, *settings, f"-Wl,--threads={order.compilers}"]
    failure = f"{order.planned.target.name}: cannot link the library"
    processes.run([*command, "-o", library], failure, env=order.environment)
