"""What the classes of settings are made of."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from ortsmith.record import Record

# Unlike Path.expanduser, this leaves the name of an unknown user as it is.
LocalPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]  # noqa: PTH111


class Settings(Record):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


def one_or_more(item: Any, min_length: int = 1) -> tuple[object, ...]:
    """Annotations for a list whose brackets may be left out around a single value."""

    def listed(value: object) -> object:
        return value if isinstance(value, list | tuple) else [value]

    return Field(min_length=min_length), BeforeValidator(listed, json_schema_input_type=item | tuple[item, ...])
