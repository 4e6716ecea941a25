"""Calls the Python functions that a config names."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.base.keys import key_of
from ortsmith.config.functions import Function


@contextmanager
def calling(function: Function, where: str) -> Iterator[Callable[..., Any]]:
    """Whatever the block raises is blamed on the function, with its line."""
    file = str(function.file)
    try:
        names = vars(_module(file, Path(file).read_bytes()))
        if not callable(found := names.get(function.name)):
            hint = did_you_mean(function.name, names)
            raise OrtsmithError(f"{where}: {file} has no function `{function.name}`.{hint}")
        yield found
    except OrtsmithError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = f" at line {lines[-1]}" if lines else ""
        raise OrtsmithError(f"{where}: {function} fails{place}: {type(error).__name__}: {error}") from error


@cache
def _module(file: str, source: bytes) -> ModuleType:
    """An import would write `__pycache__` beside the user's file."""
    module = ModuleType(f"ortsmith_user_{key_of(file)}")
    module.__file__, sys.modules[module.__name__] = file, module
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return module
