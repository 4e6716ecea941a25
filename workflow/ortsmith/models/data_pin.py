"""`data_sha256`: the digest of the files that a model keeps its weights in."""

import hashlib
import logging
from pathlib import Path

from ortsmith.config.models import ModelSettings
from ortsmith.errors import OrtsmithError
from ortsmith.keys import file_digest
from ortsmith.models.external import external_files

log = logging.getLogger(__name__)


def check_data_pin(settings: ModelSettings, model: Path, where: str) -> None:
    """Without a pin, a download only gets a warning: configs from before this setting must keep working."""
    if not (settings.data_sha256 or settings.is_remote):
        return
    found = _data_digest(model)
    if found == settings.data_sha256:
        return
    if not found:
        raise OrtsmithError("it has no external data. Remove `data_sha256`.")
    line = f'\n  data_sha256: "{found}"'
    if settings.data_sha256:
        raise OrtsmithError(f"its external data is not that pinned. If you trust it, set{line}")
    log.warning("%s: `sha256` does not cover its external data. To pin that too, set%s", where, line)


def _data_digest(model: Path) -> str | None:
    digests = [file_digest(model.parent / name) for name in external_files(model)]
    if len(digests) > 1:
        return hashlib.sha256("".join(f"{digest}\n" for digest in digests).encode()).hexdigest()
    return next(iter(digests), None)
