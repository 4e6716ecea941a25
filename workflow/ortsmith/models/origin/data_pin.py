"""`data_sha256`: the digest of the files that a model keeps its weights in."""

import hashlib
from pathlib import Path

from ortsmith.base.addresses import redacted
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.base.lockfile import LockFile
from ortsmith.config.models import ModelSettings
from ortsmith.models.origin.external import external_files


def data_digest(model: Path) -> str | None:
    digests = [file_digest(model.parent / name) for name in external_files(model)]
    if len(digests) > 1:
        return hashlib.sha256("".join(f"{digest}\n" for digest in digests).encode()).hexdigest()
    return next(iter(digests), None)


def locked_data(settings: ModelSettings, lock: LockFile) -> str | None:
    """What the lock file says, where the config says nothing."""
    return lock.digest(_locked_name(settings)) if settings.is_remote and not settings.data_sha256 else None


def check_data_pin(settings: ModelSettings, found: str | None, lock: LockFile) -> None:
    if not settings.data_sha256:
        if found and settings.is_remote:
            lock.enforce(_locked_name(settings), found)
    elif not found:
        raise OrtsmithError("it has no external data. Remove `data_sha256`.")
    elif found != settings.data_sha256:
        raise OrtsmithError(f'its external data is not that pinned. If you trust it, set\n  data_sha256: "{found}"')


def _locked_name(settings: ModelSettings) -> str:
    """Models that were trained apart can have the same `.onnx` file, so its digest alone would not do."""
    origin = redacted(settings.url) if settings.url else f"{settings.pypi or settings.huggingface}/{settings.path}"
    return f"the external data of {origin} ({(settings.sha256 or '')[:12]})"
