"""Which files make each custom operator library, and their keys. Compiles nothing."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.base.files import existing, existing_file
from ortsmith.base.keys import file_digest, files_below, key_of
from ortsmith.base.package import code_key
from ortsmith.config.custom import CustomLibrary
from ortsmith.config.load import LoadedConfig
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, Target, host_target, resolve_target
from ortsmith.tools.platforms.registry import platform_of

LANGUAGES = {".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++"}
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl")


def plan_custom_libraries(loaded: LoadedConfig, targets: Iterable[Target], source_key: str) -> dict[str, str]:
    """A key for each target's libraries, and for the host's. Empty without libraries."""
    config = loaded.config
    if not config.custom_operators:
        return {}
    return {target.name: custom_key(config, target, source_key, loaded.where) for target in (host_target(), *targets)}


def custom_key(config: Config, target: Target, source_key: str, where: Callable[[str, str], str]) -> str:
    libraries = {
        name: _ingredients(library, target, config, source_key, where("custom_operators", name))
        for name, library in config.custom_operators.items()
    }
    return key_of(code_key("ortsmith.runtime.custom.libraries"), libraries)


def _ingredients(library: CustomLibrary, target: Target, config: Config, source_key: str, where: str) -> object:
    if not target.is_elf:
        raise OrtsmithError(f"{where}: custom operators work on Linux and Android, not on {target.name}.")
    if library.source is None:
        return file_digest(prebuilt_file(library, target, where))
    digests = {name: file_digest(path) for name, path in source_files(library.source, where).items()}
    return digests, source_key, platform_of(target, config).key()


def prebuilt_file(library: CustomLibrary, target: Target, where: str) -> Path:
    for name in library.prebuilt.keys() - {"host", *TARGETS}:
        raise OrtsmithError(f"{where}.prebuilt: `{name}` is not a target.{did_you_mean(name, ['host', *TARGETS])}")
    paths = {path for name, path in library.prebuilt.items() if resolve_target(name) == target}
    if not paths:
        name, user = ("host", ", which the converter loads") if target.is_native else (target.name, "")
        raise OrtsmithError(f"{where}.prebuilt: there is no library for `{name}`{user}. Add one, or give `source`.")
    if len(paths) > 1:
        raise OrtsmithError(f"{where}.prebuilt: `host` and `{target.name}` are the same target. Keep one.")
    return existing_file(paths.pop(), f"{where}.prebuilt")


def source_files(source: Path, where: str) -> dict[str, Path]:
    """By their path below the folder."""
    folder = source if existing(source, f"{where}.source").is_dir() else source.parent
    paths = files_below(source) if source.is_dir() else [source]
    found = {
        path.relative_to(folder).as_posix(): path
        for path in paths
        if path.suffix in (*LANGUAGES, *HEADERS)
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }
    if not any(path.suffix in LANGUAGES for path in found.values()):
        raise OrtsmithError(
            f"{where}.source: {source} has no source ({', '.join(LANGUAGES)}). A finished library goes in `prebuilt`."
        )
    return found
