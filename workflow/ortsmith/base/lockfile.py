"""`ortsmith.lock`: the digest of each download that the config does not pin, as it was first seen."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ortsmith.base import locks
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import Sha256, key_of
from ortsmith.base.records import Record

NAME = "ortsmith.lock"

log = logging.getLogger(__name__)


class _Content(Record):
    format_version: Literal[1] = 1
    sha256: dict[str, Sha256] = {}


@dataclass(frozen=True)
class LockFile:
    path: Path
    cache: Cache

    def digest(self, name: str) -> str | None:
        return self._read().sha256.get(name)

    def enforce(self, name: str, found: str) -> None:
        """Records the first digest, and refuses any other."""
        if self.digest(name) is None:
            with locks.locked(self.cache.root / "locks" / key_of(self.path.absolute())):
                _Content(sha256=dict(sorted(({name: found} | self._read().sha256).items()))).write(self.path)
            log.info("Recorded the digest of %s in %s. Commit that file.", name, self.path)
        if (recorded := self.digest(name)) != found:
            raise OrtsmithError(
                f"{self.path}: {name} now has the digest {found}, and had {recorded} when it was first fetched. "
                "If you trust the new one, put its digest in that file."
            )

    def _read(self) -> _Content:
        try:
            return _Content.model_validate_json(self.path.read_text(encoding="utf-8-sig", errors="replace"))
        except FileNotFoundError:
            return _Content()
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join(map(str, (*first["loc"], first["msg"])))
            raise OrtsmithError(
                f"{self.path} is damaged, or has a merge conflict ({cause}). Correct or restore it."
            ) from error
