"""Getting a model's file, from disk or from where it is published."""

import logging
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urljoin

from ortsmith.base import files, locks
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.base.keys import file_digest, key_of
from ortsmith.config.models import ModelSettings
from ortsmith.models.origin.data_pin import check_data_pin, data_digest, locked_data
from ortsmith.models.origin.external import external_files
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.tools.environments.python import install_wheels

FILE_NAME = "model.onnx"

Getter = Callable[[str | None, Path], None]
"""Writes the model, or the file of that name beside it, to a path."""

log = logging.getLogger(__name__)


def model_file(model: PlannedModel, plan: Plan) -> Path:
    """The `.onnx` file, with its external data beside it."""
    settings = model.settings
    try:
        if settings.is_remote:
            return _fetch(model, plan)
        assert settings.path
        if settings.sha256 and settings.path.is_file():
            _check_digest(settings, file_digest(settings.path))
        if settings.data_sha256 and settings.path.is_file():
            check_data_pin(settings, data_digest(settings.path), plan.lock_file)
        return settings.path
    except OrtsmithError as error:
        raise OrtsmithError(f"{model.where}: {error}") from error


def is_fetched(model: PlannedModel, plan: Plan) -> bool:
    return not model.settings.is_remote or _cached(plan.cache, *_pins(model.settings, plan)).exists()


def _pins(settings: ModelSettings, plan: Plan) -> tuple[str | None, str | None]:
    return settings.sha256, settings.data_sha256 or locked_data(settings, plan.lock_file)


def _cached(cache: Cache, digest: str | None, data: str | None) -> Path:
    return cache.downloads / "models" / key_of(digest, data) / FILE_NAME


def _is_whole(path: Path, digest: str | None, data: str | None) -> bool:
    try:
        return file_digest(path) == digest and data_digest(path) == data
    except FileNotFoundError:
        return False


def _fetch(model: PlannedModel, plan: Plan) -> Path:
    settings, pins = model.settings, _pins(model.settings, plan)
    if _is_whole(path := _cached(plan.cache, *pins), *pins):
        return path
    with locks.locked(path.parent):
        if _is_whole(path, *pins):
            return path
        log.info("Fetching model %s%s", model.name, " again, as the cached copy is damaged" * path.exists())
        path, found, data = _file_download(settings, plan.cache, path.parent)
    check_data_pin(settings.model_copy(update={"sha256": found}), data, plan.lock_file)
    _check_digest(settings, found)
    return path


def download_model(settings: ModelSettings, cache: Cache) -> Path:
    """One whose digest is not known yet. A run with that digest finds it in the cache."""
    with locks.locked(place := _cached(cache, None, None).parent):
        return _file_download(settings, cache, place)[0]


def _file_download(settings: ModelSettings, cache: Cache, locked: Path) -> tuple[Path, str, str | None]:
    """Files it under the digests found, so that pasting them into the config needs no second download."""
    files.remove(scratch := locked.with_suffix(".partial"))
    try:
        found, data = _download(settings, scratch), data_digest(scratch / "model" / FILE_NAME)
        if not _is_whole(path := _cached(cache, found, data), found, data):
            files.remove(path.parent)
            (scratch / "model").rename(path.parent)
    finally:
        files.remove(scratch)
    return path, found, data


def _check_digest(settings: ModelSettings, found: str) -> None:
    if found != settings.sha256:
        problem = f"the file is not the one pinned ({settings.sha256})" if settings.sha256 else "`sha256` is missing"
        raise OrtsmithError(f'{problem}. If you trust this file, set\n  sha256: "{found}"')


def _download(settings: ModelSettings, scratch: Path) -> str:
    """Fills `scratch/model` and returns the digest of the `.onnx` file."""
    from ortsmith.base.archives import stays_inside

    folder = scratch / "model"
    folder.mkdir(parents=True)
    path = PurePosixPath(settings.path or "")
    if not stays_inside(str(path)):
        raise OrtsmithError(f"`path` must be relative to the top of the wheel or repository, but is {path}.")
    if settings.pypi:
        get = _from_wheel(settings.pypi, path, scratch / "wheel")
    elif settings.huggingface:
        get = _from_hub(settings.huggingface, path, scratch / "hub")
    else:
        get = _from_url(str(settings.url))
    get(None, folder / FILE_NAME)
    for name in external_files(folder / FILE_NAME):
        if not stays_inside(name) or folder / name == folder / FILE_NAME:
            raise OrtsmithError(f"the model keeps weights in {name}, which is not a separate file in its folder.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        get(name, folder / name)
    return file_digest(folder / FILE_NAME)


def _beside(model: PurePosixPath, name: str | None) -> PurePosixPath:
    return model.parent / name if name else model


def _from_url(url: str) -> Getter:
    from ortsmith.base.downloads import transfer

    return lambda name, destination: transfer(urljoin(url, quote(name)) if name else url, destination)


def _from_wheel(requirement: str, path: PurePosixPath, folder: Path) -> Getter:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*\s*==\s*\w[\w.!+-]*", requirement.strip()):
        raise OrtsmithError(f"`pypi` must be written `name==version`, but is `{requirement}`.")
    install_wheels(["--quiet", "--no-deps", requirement], folder, f"cannot download a wheel of {requirement}")

    def get(name: str | None, destination: Path) -> None:
        wanted = _beside(path, name)
        if not (folder / wanted).is_file():
            models = [found.relative_to(folder).as_posix() for found in folder.rglob("*.onnx")]
            hint = did_you_mean(str(wanted), models) or f" Its models: {', '.join(sorted(models)[:20]) or 'none'}."
            raise OrtsmithError(f"the wheel of {requirement} has no {wanted}.{hint}")
        shutil.copyfile(folder / wanted, destination)

    return get


def _from_hub(address: str, path: PurePosixPath, folder: Path) -> Getter:
    from huggingface_hub import hf_hub_download

    repository, _, revision = address.partition("@")

    def get(name: str | None, destination: Path) -> None:
        wanted = str(_beside(path, name))
        with _asking_hub(f"cannot download {wanted} from {address}"):
            fetched = hf_hub_download(repository, wanted, revision=revision or None, local_dir=folder)
        Path(fetched).replace(destination)

    return get


def hub_files(address: str) -> tuple[str, list[str]]:
    """The commit that a Hugging Face repository is at, and its files."""
    from huggingface_hub import model_info

    repository, _, revision = address.partition("@")
    with _asking_hub(f"cannot find {address}"):
        found = model_info(repository, revision=revision or None)
    return found.sha or revision or "main", [each.rfilename for each in found.siblings or ()]


@contextmanager
def _asking_hub(failure: str) -> Iterator[None]:
    for library in ("httpx", "httpx2"):
        logging.getLogger(library).setLevel(logging.WARNING)  # They announce every request at INFO.
    try:
        yield
    except Exception as error:  # Its errors share no base class, and their HTTP library changes between releases.
        raise OrtsmithError(
            f"{failure} on Hugging Face: {str(error).strip()}\n"
            "Check the name and `path`. A private or gated repository needs `hf auth login` or HF_TOKEN."
        ) from error
