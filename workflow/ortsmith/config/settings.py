"""What the classes of settings are made of."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from ortsmith.base.records import Record


def _as_meant(path: Path) -> Path:
    # Unlike Path.expanduser, this leaves the name of an unknown user as it is.
    typed = os.path.expanduser(path)  # noqa: PTH111
    return Path(typed if os.path.lexists(typed) else os.path.expanduser(typed.replace("\\", "/")))  # noqa: PTH111


LocalPath = Annotated[Path, AfterValidator(_as_meant)]


class Settings(Record):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)

    def paths(self) -> Iterator[tuple[tuple[str, ...], Path]]:
        """Every path that these settings name, with its place in them."""
        return _paths(self, ())


def _paths(value: object, location: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Path]]:
    if isinstance(value, Path):
        yield location, value
    elif isinstance(value, Settings | dict | tuple):
        for name, inner in enumerate(value) if isinstance(value, tuple) else dict(value).items():
            yield from _paths(inner, (*location, str(name)))


def one_or_more(item: Any, min_length: int = 1, split: bool = False) -> tuple[object, ...]:
    """Annotations for a list whose brackets may be left out around a single value, or, with `split`, around any."""

    def listed(value: object) -> object:
        if split and isinstance(value, str):
            return value.replace(",", " ").split()
        return value if isinstance(value, list | tuple) else [value]

    return Field(min_length=min_length), BeforeValidator(listed, json_schema_input_type=item | tuple[item, ...])
