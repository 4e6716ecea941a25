"""The symbols that a prebuilt library needs and that nothing on its target defines."""

import re
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.tools.platforms.bionic import Library
from ortsmith.tools.platforms.platform import Platform

PYTHON = re.compile(r"_?Py[A-Z_]\w*")
RUNTIME = re.compile(r"Ort[A-Z]\w*")
SHOWN_NAMES = 3


def check_imports(path: Path, platform: Platform, cache: Cache, start: str) -> None:
    """Loading it in the converter proves nothing: that is Python, and has loaded many libraries."""
    library = Library.read(path)
    # A version says that the linker found the symbol, in a library that may be newer than the copy here.
    names = {name for name, version in library.imports if version is None and not RUNTIME.fullmatch(name)}
    python = set(filter(PYTHON.fullmatch, names))
    if python and not any(name.startswith("libpython") for name in library.needed):
        raise OrtsmithError(
            f"{start} needs Python's symbols ({_some(python)}), so it loads only inside Python. "
            "Build it as a plain shared library, without its Python bindings."
        )
    if not names:
        return
    system = {file.name: file for file in platform.system_libraries(cache)}
    if any(name not in system and not name.startswith("libonnxruntime.so") for name in library.needed):
        return  # a library that is not here may define anything
    # Even those it does not name, as the program may have loaded them.
    names -= {name for file in system.values() for name, _ in Library.read(file).exports}
    if names:
        raise OrtsmithError(
            f"{start} needs symbols that no library of {platform.target.name} defines ({_some(names)}). "
            "Link in what defines them. With `-Wl,--no-undefined`, the linker lists them all."
        )


def _some(names: set[str]) -> str:
    more = len(names) - SHOWN_NAMES
    return ", ".join(sorted(names)[:SHOWN_NAMES]) + (f" and {more} more" if more > 0 else "")
