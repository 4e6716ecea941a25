"""Compiling a source's text, or finding that it has been compiled before."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ortsmith.base import processes, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.runtime.edits.edit import write_source
from ortsmith.runtime.fast import flags, precompiled
from ortsmith.runtime.fast.precompiled import Precompiled
from ortsmith.runtime.fast.project import Project, Unit
from ortsmith.runtime.fast.symbols import Symbols, read_bitcode, read_machine_code
from ortsmith.runtime.request import BuildRequest

_SYMBOLS = TypeAdapter(Symbols)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Object:
    unit: Unit
    path: Path
    symbols: Symbols


class Compiler:
    """Safe to call from several threads. The caller holds the folder's lock."""

    def __init__(self, request: BuildRequest, project: Project, overlay: Sequence[str], folder: Path) -> None:
        self.request = request
        self.folder = folder / "objects"
        self.common = ("-w", *overlay, *flags.COMPILE, *request.toolchain.compile_flags)
        self.compiled = 0
        self._overlay = overlay
        self._core = Precompiled(precompiled.CORE.read_text(), project.typical, self.common, self.folder)
        self._mlas = None
        if mlas := next((unit for unit in project.units if unit.source.match("mlas/lib/sgemm.cpp")), None):
            beside = (*self.common, "-iquote", str(mlas.source.parent))
            self._mlas = Precompiled(precompiled.MLAS_START, mlas, beside, self.folder)

    def path(self, unit: Unit, text: str) -> Path:
        return self.folder / f"{unit.source.stem}-{key_of(unit.source, self._attempts(unit, text), text)}.o"

    def compile(self, unit: Unit, text: str) -> Object:
        path = seals.ensure_file(self.path(unit, text), lambda path: self._compile(unit, text, path))
        read = read_machine_code if unit.is_machine_code else read_bitcode

        def list_symbols(record: Path) -> None:
            record.write_bytes(_SYMBOLS.dump_json(read(path, self.request.toolchain)))

        record = seals.ensure_file(path.with_suffix(f".{code_key(read.__module__)}.json"), list_symbols)
        return Object(unit, path, _SYMBOLS.validate_json(record.read_bytes()))

    def _header(self, unit: Unit, text: str) -> Precompiled | None:
        if self._mlas and precompiled.fits_mlas(unit, text, self._mlas.typical):
            return self._mlas
        return self._core if precompiled.fits_core(unit, text, self._core.typical) else None

    def _command(self, unit: Unit, text: str) -> list[str]:
        if unit.is_assembly:
            return [*unit.command, "-w", *self._overlay]
        if unit.is_machine_code:
            return [*unit.command, "-w", *self.request.toolchain.compile_flags, *flags.MACHINE_CODE]
        optimization = flags.optimization(unit, self.request.settings, self.request.planned.target)
        command = [*unit.command, *self.common, *optimization]
        if header := self._header(unit, text):
            command += [
                flag for flag in header.typical.command if flag.startswith(("-D", "-I")) and flag not in command
            ]
        return command

    def _attempts(self, unit: Unit, text: str) -> list[list[str]]:
        """The commands to try in turn, without the input and the output."""
        command = [*self._command(unit, text), "-iquote", str(unit.source.parent), "-c"]
        # These two include each other, and the overlay's additions compile only if this one is entered first.
        plain = [*command, *(["-include", "core/common/common.h"] if "common/exceptions.h" in text else [])]
        if not (header := self._header(unit, text)):
            return [plain]
        # Its inputs are in its name, and a copied cache has other timestamps.
        return [[*command, "-include-pch", str(header.path), "-Xclang", "-fno-validate-pch"], plain]

    def _compile(self, unit: Unit, text: str, path: Path) -> None:
        # The same name at any location, as the compiler builds it into the object.
        copy = path.with_suffix("") / unit.source.name
        write_source(copy, text)
        self.compiled += 1
        *quick, plain = ([*command, copy.name, "-o", str(path)] for command in self._attempts(unit, text))
        if header := self._header(unit, text):
            try:
                header.make(self._run)
                return self._run(quick[0], copy)
            except OrtsmithError:
                log.debug("%s does not compile with the precompiled header", unit.source.name)
        return self._run(plain, copy)

    def precompile_header(self) -> None:
        self._core.make(self._run)

    def _run(self, command: list[str], source: Path) -> None:
        failure = f"{self.request.planned.target.name}: cannot compile {source.name}"
        processes.run(command, failure, cwd=source.parent, env=self.request.environment)
