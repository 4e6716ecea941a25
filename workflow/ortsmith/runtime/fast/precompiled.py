"""Headers that are parsed once for all the sources that would start by reading them."""

import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from ortsmith.base import files, seals
from ortsmith.base.keys import key_of
from ortsmith.runtime.fast.project import OWN_KERNELS, Unit

CORE = Path(__file__).with_name("precompiled.h")
MLAS = "onnxruntime_mlas"
MLAS_START = '#include "mlasi.h"\n'
# A source that sets a macro for the headers to see must read them itself.
_FIRST_PROJECT_INCLUDE = re.compile(r'^#\s*include "core/', re.MULTILINE)
_OWN_MACRO = re.compile(r"^#\s*(?:define|undef) (?!ORTSMITH_|DISABLE_CONTRIB_OPS)", re.MULTILINE)
_DIRECTIVE = re.compile(r"^#.*\n", re.MULTILINE)


class Precompiled:
    """Safe to use from several threads."""

    def __init__(self, text: str, typical: Unit, flags: Sequence[str], folder: Path) -> None:
        self.typical = typical
        self._text = text
        self._command = (*typical.command, *flags, "-fpch-instantiate-templates", "-x", "c++-header")
        self.path = folder / f"precompiled-{key_of(self._command, text)}.pch"
        self._is_made = False
        self._lock = threading.Lock()

    def make(self, run: Callable[[list[str], Path], None]) -> None:
        source = self.path.with_suffix(".h")  # the result refers to it, and the package may move
        with self._lock:
            if not self._is_made:
                seals.ensure_file(source, lambda _: files.write_text(source, self._text))
                seals.ensure_file(self.path, lambda _: run([*self._command, source.name, "-o", str(self.path)], source))
                self._is_made = True


def fits_core(unit: Unit, text: str, typical: Unit) -> bool:
    is_core = unit.component.startswith(("onnxruntime_", OWN_KERNELS)) and unit.component != MLAS
    is_alike = unit.settings - {"-pthread"} <= typical.settings
    return is_core and is_alike and not unit.is_machine_code and not sets_macros(text)


def sets_macros(text: str) -> bool:
    return bool(_OWN_MACRO.search(_FIRST_PROJECT_INCLUDE.split(text, 1)[0])) or "define EIGEN_" in text


def fits_mlas(unit: Unit, text: str, typical: Unit) -> bool:
    first = _DIRECTIVE.search(text)
    is_alike = unit.component == MLAS and unit.settings == typical.settings and not unit.is_assembly
    return is_alike and first is not None and first[0] == MLAS_START
