"""Compiling a source's text, or finding that it has been compiled before."""

import logging
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ortsmith.base import files, processes, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.runtime.edits.edit import write_source
from ortsmith.runtime.fast import flags
from ortsmith.runtime.fast.project import OWN_KERNELS, Project, Unit
from ortsmith.runtime.fast.symbols import Symbols, read_bitcode, read_machine_code
from ortsmith.runtime.request import BuildRequest

PRECOMPILED = Path(__file__).with_name("precompiled.h")
# A source that sets a macro for the headers to see must read them itself.
_FIRST_PROJECT_INCLUDE = re.compile(r'^#\s*include "core/', re.MULTILINE)
_OWN_MACRO = re.compile(r"^#\s*(?:define|undef) (?!ORTSMITH_|DISABLE_CONTRIB_OPS)", re.MULTILINE)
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
        self._typical = project.typical
        self._header_command = (*self._typical.command, *self.common, "-fpch-instantiate-templates", "-x", "c++-header")
        self._header_path = self.folder / f"precompiled-{key_of(self._header_command, PRECOMPILED.read_text())}.pch"
        self._has_header = False
        self._header_lock = threading.Lock()

    def path(self, unit: Unit, text: str) -> Path:
        return self.folder / f"{unit.source.stem}-{key_of(unit.source, self._attempts(unit, text), text)}.o"

    def compile(self, unit: Unit, text: str) -> Object:
        path = seals.ensure_file(self.path(unit, text), lambda path: self._compile(unit, text, path))
        read = read_machine_code if unit.is_machine_code else read_bitcode

        def list_symbols(record: Path) -> None:
            record.write_bytes(_SYMBOLS.dump_json(read(path, self.request.toolchain)))

        record = seals.ensure_file(path.with_suffix(f".{code_key(read.__module__)}.json"), list_symbols)
        return Object(unit, path, _SYMBOLS.validate_json(record.read_bytes()))

    def _uses_header(self, unit: Unit, text: str) -> bool:
        is_core = unit.component.startswith(("onnxruntime_", OWN_KERNELS)) and unit.component != "onnxruntime_mlas"
        sets_macros = _OWN_MACRO.search(_FIRST_PROJECT_INCLUDE.split(text, 1)[0]) or "define EIGEN_" in text
        return (
            is_core
            and not unit.is_machine_code
            and unit.settings - {"-pthread"} <= self._typical.settings
            and not sets_macros
        )

    def _command(self, unit: Unit, text: str) -> list[str]:
        if unit.is_assembly:
            return [*unit.command, "-w", *self._overlay]
        if unit.is_machine_code:
            return [*unit.command, "-w", *self.request.toolchain.compile_flags, *flags.MACHINE_CODE]
        command = [*unit.command, *self.common, *flags.optimization(unit, self.request.settings)]
        if self._uses_header(unit, text):
            command += [flag for flag in self._typical.command if flag.startswith(("-D", "-I")) and flag not in command]
        return command

    def _attempts(self, unit: Unit, text: str) -> list[list[str]]:
        """The commands to try in turn, without the input and the output."""
        command = [*self._command(unit, text), "-iquote", str(unit.source.parent), "-c"]
        # These two include each other, and the overlay's additions compile only if this one is entered first.
        plain = [*command, *(["-include", "core/common/common.h"] if "common/exceptions.h" in text else [])]
        # Its inputs are in its name, and a copied cache has other timestamps.
        quick = [*command, "-include-pch", str(self._header_path), "-Xclang", "-fno-validate-pch"]
        return [quick, plain] if self._uses_header(unit, text) else [plain]

    def _compile(self, unit: Unit, text: str, path: Path) -> None:
        # The same name at any location, as the compiler builds it into the object.
        copy = path.with_suffix("") / unit.source.name
        write_source(copy, text)
        self.compiled += 1
        *quick, plain = ([*command, copy.name, "-o", str(path)] for command in self._attempts(unit, text))
        for command in quick:
            self.precompile_header()
            try:
                return self._run(command, copy)
            except OrtsmithError:
                log.debug("%s does not compile with the precompiled header", unit.source.name)
        return self._run(plain, copy)

    def precompile_header(self) -> None:
        source = self._header_path.with_suffix(".h")  # the result refers to it, and the package may move
        with self._header_lock:
            if not self._has_header:
                seals.ensure_file(source, lambda _: files.copy(PRECOMPILED, source))
                command = [*self._header_command, source.name, "-o", str(self._header_path)]
                seals.ensure_file(self._header_path, lambda _: self._run(command, source))
                self._has_header = True

    def _run(self, command: list[str], source: Path) -> None:
        failure = f"{self.request.planned.target.name}: cannot compile {source.name}"
        processes.run(command, failure, cwd=source.parent, env=self.request.environment)
