"""Fetching files once, checked, into the cache."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from ortsmith import files
from ortsmith.errors import OrtsmithError
from ortsmith.keys import file_digest, key_of
from ortsmith.locations import Cache

MAX_BYTES = 32 * 10**9
TIMEOUT_SECONDS = 60

log = logging.getLogger(__name__)


class DownloadError(OrtsmithError):
    """The file could not be had at all."""


class DigestMismatch(OrtsmithError):
    def __init__(self, location: str, expected: str, found: str) -> None:
        super().__init__(f"{shown(location)} has the digest {found}, but {expected} was expected.")
        self.found = found


@dataclass(frozen=True)
class Download:
    location: str
    """An HTTP address, a `file:` address or a path."""
    digest: str | None = None
    """Without one, the first copy fetched from this location is kept."""
    algorithm: Literal["sha256", "sha1"] = "sha256"

    def cached(self, cache: Cache) -> Path:
        return cache.downloads / "archives" / (self.digest or key_of(self.location))

    def fetch(self, cache: Cache, transport: Callable[[str, Path], None] | None = None) -> Path:
        """The cached file. A copy that no longer matches its digest is fetched again."""
        path = self.cached(cache)
        with files.locked(path):
            if path.exists() and self.digest in (None, file_digest(path, self.algorithm)):
                return path
            # A fixed name, so that a rerun overwrites what a killed download left.
            partial = path.with_name(f"{path.name}.partial")
            try:
                files.remove(partial)
                (transport or transfer)(self.location, partial)
                if self.digest and (found := file_digest(partial, self.algorithm)) != self.digest:
                    raise DigestMismatch(self.location, self.digest, found)
                return partial.replace(path)
            finally:
                files.remove(partial)


def shown(location: str) -> str:
    """The location without the password or token it may carry, since errors end up in CI logs."""
    parts = urlsplit(location)
    if not parts.netloc:
        return location
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def transfer(location: str, destination: Path) -> None:
    """Copies the bytes at `location`, unchecked."""
    log.debug("Fetching %s", shown(location))
    parts = urlsplit(location)
    if parts.scheme in ("http", "https"):
        _transfer_http(location, destination)
    elif parts.scheme == "file":
        _transfer_file(Path(unquote(parts.path)), destination)
    elif "://" in location:
        raise DownloadError(f"Cannot download {shown(location)}: the address must start with https, http or file.")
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
    failure = f"Cannot download {shown(url)}"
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
        ) from error
