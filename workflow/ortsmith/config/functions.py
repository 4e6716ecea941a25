"""A Python function of the user's, as a setting."""

from typing import Annotated

from pydantic import BeforeValidator

from ortsmith.config.settings import LocalPath, Settings


class Function(Settings):
    """A function in a Python file, usually written `file.py:name`."""

    file: LocalPath
    """A change to it is noticed. A change to a module that it imports is not."""
    name: str
    """Of the function."""

    def __str__(self) -> str:
        return f"{self.file.as_posix()}:{self.name}"


def _short_form(value: object) -> object:
    if not isinstance(value, str):
        return value
    file, _, name = value.rpartition(":")
    if not (file and name.strip().isidentifier()):
        raise ValueError("write the file and the function's name, such as `tools.py:load`")
    return {"file": file.rstrip(": "), "name": name.strip()}


UserFunction = Annotated[Function, BeforeValidator(_short_form, json_schema_input_type=str | Function)]
