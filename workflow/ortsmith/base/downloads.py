"""Fetching files once, checked, into the cache."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from ortsmith.base import files, locks
from ortsmith.base.addresses import redacted
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of

MAX_BYTES = 32 * 10**9
TIMEOUT_SECONDS = 60

log = logging.getLogger(__name__)


class DownloadError(OrtsmithError):
    """The file could not be had at all."""


class DigestMismatch(OrtsmithError):
    def __init__(self, location: str, expected: str, found: str) -> None:
        super().__init__(f"{redacted(location)} has the digest {found}, but {expected} was expected.")
        self.found = found


@dataclass(frozen=True)
class Download:
    location: str
    """An HTTP address, a `file:` address or a path."""
    digest: str | None = None
    """Without one, it is fetched anew, as no cached copy could be checked."""
    algorithm: Literal["sha256", "sha1"] = "sha256"

    def fetch(self, cache: Cache, transport: Callable[[str, Path], None] | None = None) -> Path:
        """The cached file, named by its digest. A copy that no longer matches it is fetched again."""
        path = cache.downloads / "archives" / (self.digest or key_of(redacted(self.location)))
        with locks.locked(path):
            if path.exists() and self.digest == file_digest(path, self.algorithm):
                return path
            # A fixed name, so that a rerun overwrites what a killed download left.
            partial = path.with_name(f"{path.name}.partial")
            try:
                files.remove(partial)
                (transport or transfer)(self.location, partial)
                found = file_digest(partial, self.algorithm)
                if self.digest not in (None, found):
                    raise DigestMismatch(self.location, str(self.digest), found)
                return partial.replace(path.with_name(found))
            finally:
                files.remove(partial)


def transfer(location: str, destination: Path) -> None:
    """Copies the bytes at `location`, unchecked."""
    log.debug("Fetching %s", redacted(location))
    parts = urlsplit(location)
    if parts.scheme in ("http", "https"):
        _transfer_http(location, destination)
    elif parts.scheme == "file":
        _transfer_file(Path(unquote(parts.path)), destination)
    elif "://" in location:
        raise DownloadError(f"Cannot download {redacted(location)}: the address must start with https, http or file.")
    else:
        _transfer_file(Path(location).expanduser(), destination)


def _transfer_file(source: Path, destination: Path) -> None:
    if not source.is_file():
        raise DownloadError(f"Cannot copy {source}: there is no such file.")
    shutil.copyfile(source, destination)


def _transfer_http(url: str, destination: Path) -> None:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    retry = Retry(total=3, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False)
    failure = f"Cannot download {redacted(url)}"
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS, headers={"Accept-Encoding": "identity"})
            if not response.ok:
                raise DownloadError(f"{failure}: the server answered {response.status_code} {response.reason}.")
            with destination.open("wb") as file:
                for chunk in response.iter_content(1 << 20):
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise DownloadError(f"{failure}: it is over the limit of {MAX_BYTES // 10**9} GB.")
    except requests.RequestException as error:
        # The library's own message repeats the address with its query.
        raise DownloadError(
            f"{failure}: the connection failed ({type(error).__name__}). "
            "Check the address, the network and any proxy, then run again."
        ) from None
