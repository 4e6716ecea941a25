"""The base of the values that pass between jobs as JSON."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from ortsmith.base import files


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, protected_namespaces=())

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        files.write_text(path, self.model_dump_json(indent=2) + "\n")
