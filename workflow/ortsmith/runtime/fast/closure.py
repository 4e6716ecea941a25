"""Finding and compiling the sources that the link needs.

Starting from the exports, each round follows references through the objects so far, and compiles the most
likely source of each undefined symbol. The cache saves compiles but never steers the search, so the same
operators always give the same objects, whatever was built before.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed

from ortsmith.base.errors import OrtsmithError
from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.fast.bundles import bundles, joined
from ortsmith.runtime.fast.compiler import Compiler, Object
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.names import Name
from ortsmith.runtime.fast.project import OWN, Project
from ortsmith.runtime.fast.symbols import Reach, demangle, reach
from ortsmith.runtime.fast.variants import MATH, Variants
from ortsmith.runtime.progress import Progress

TYPICAL_SHARE = 0.3
"""Of all sources, for the estimate of a first build."""

log = logging.getLogger(__name__)


class Closure:
    def __init__(
        self, project: Project, locator: Locator, variants: Variants, compiler: Compiler, pool: Executor
    ) -> None:
        self.units = project.units
        self.exports = project.exports
        self.locator = locator
        self.variants = variants
        self.compiler = compiler
        self.pool = pool
        self.progress = Progress(compiler.request.planned.target.name)
        self.objects: dict[int, Object] = {}
        self.wanted: dict[int, set[Name]] = defaultdict(set)
        self.whole: set[int] = set()
        self.attempts: dict[str, Iterator[int]] = {}
        self.bundles = {bundle[0]: bundle for bundle in bundles(self.units, variants.can_share_headers)}
        """By its first source, whose object stands for all of them."""

    def resolve(self) -> tuple[list[Object], Reach]:
        """The objects, in CMake's order, with what is live in them."""
        # These take little time, and their text does not show what they define.
        due = {
            position for position, unit in enumerate(self.units) if unit.is_assembly or unit.component.startswith(OWN)
        }
        due |= self.bundles.keys()
        while True:
            self._compile(due)
            objects = [self.objects[position] for position in sorted(self.objects)]
            found = reach([compiled.symbols for compiled in objects], self.exports)
            new = [symbol for symbol in found.undefined if symbol not in self.attempts]
            for symbol, readable in demangle(new, self.compiler.request.toolchain).items():
                is_imported = symbol in self.compiler.request.toolchain.system_symbols
                self.attempts[symbol] = iter(()) if is_imported else self._attempts(Name.of(readable))
            due = {
                position for symbol in found.undefined if (position := next(self.attempts[symbol], None)) is not None
            }
            if not due:
                return objects, found

    def widen(self) -> bool:
        """The last resort, for a symbol that no guess has found: the dependencies' sources, and then the rest."""
        rest = set(range(len(self.units))) - self.whole
        dependencies = {position for position in rest if not self.units[position].component.startswith("onnxruntime")}
        self.whole |= dependencies or rest
        self._compile(dependencies or rest)
        return bool(rest)

    def _text(self, position: int) -> str:
        if position in self.bundles:
            units = [self.units[member] for member in self.bundles[position]]
            return joined(units, [self.variants.text(unit, None) for unit in units])
        return self.variants.text(self.units[position], None if position in self.whole else self.wanted[position])

    def _attempts(self, name: Name) -> Iterator[int]:
        """Asks one source after another for the symbol: first in part, then whole."""
        candidates = self.locator.candidates(name)
        if name.scopes == (dispatch.TABLE,):
            candidates = [
                position for position, unit in enumerate(self.units) if self.variants.is_dispatch_table(unit)
            ] or candidates
        if name.scopes == ("onnxruntime", "math"):  # macros paste some of these names together, such as `SubToCol`
            pasting = [position for position, unit in enumerate(self.units) if unit.source.match(MATH)]
            candidates = list(dict.fromkeys([*candidates, *pasting]))
        for position in candidates:
            self.wanted[position].add(name)
            yield position
            log.debug("%s does not define %s", self.units[position].source.name, name)
        for position in candidates:
            self.whole.add(position)
            yield position

    def _compile(self, positions: set[int]) -> None:
        futures = {}
        covered = {member for bundle in self.bundles.values() for member in bundle[1:]}
        texts = {position: self._text(position) for position in sorted(positions - covered)}
        for position, text in sorted(texts.items(), key=lambda each: -len(each[1])):
            unit = self.units[position]
            if position not in self.objects or self.objects[position].path != self.compiler.path(unit, text):
                futures[self.pool.submit(self.compiler.compile, unit, text)] = position
        try:
            for left, future in zip(reversed(range(len(futures))), as_completed(futures), strict=True):
                self._accept(futures[future], future.exception() or future.result())
                bundled = sum(len(bundle) - 1 for first, bundle in self.bundles.items() if first in self.objects)
                undiscovered = int(len(self.units) * TYPICAL_SHARE) - len(self.objects) - bundled
                done = self.compiler.compiled and self.compiler.compiled + bundled
                self.progress.update(done, done + max(left, undiscovered))
        finally:
            for future in futures:
                future.cancel()

    def _accept(self, position: int, outcome: Object | BaseException) -> None:
        if isinstance(outcome, Object):
            self.objects[position] = outcome
            return
        unit = self.units[position]
        if position in self.bundles and isinstance(outcome, OrtsmithError) and "error:" in str(outcome):
            log.info("%s does not compile with its neighbours, so each is compiled alone", unit.source.name)
            log.debug("%s", outcome)
            self._compile(set(self.bundles.pop(position)))
            return
        whole = self.variants.text(unit, None)
        was_cut = position not in self.whole and whole != self.variants.text(unit, self.wanted[position])
        if not isinstance(outcome, OrtsmithError) or not was_cut or "error:" not in str(outcome):
            raise outcome
        log.info("%s does not compile in part, so it is compiled whole", unit.source.name)
        self.whole.add(position)
        self.objects[position] = self.pool.submit(self.compiler.compile, unit, whole).result()
