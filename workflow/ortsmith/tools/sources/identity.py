"""Choosing the source's origin and key, without fetching anything."""

import platform
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from ortsmith.base.addresses import redacted
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of
from ortsmith.base.package import code_key
from ortsmith.config.schema import Config
from ortsmith.plan.plan import Plan, PlannedSource
from ortsmith.tools.environments.conda import environment_key
from ortsmith.tools.sources import tree
from ortsmith.tools.sources.patches import patch_digests
from ortsmith.tools.sources.pins import DebianPins

RELEASE = "onnxruntime"
"""Its entry in a source's record."""


def plan_source(config: Config) -> PlannedSource:
    pristine, patches = _plan_pristine(config), patch_digests(config.source.patches)
    if not patches:
        return pristine
    return pristine.model_copy(update={"key": key_of(pristine.key, patches), "patches": patches})


def _plan_pristine(config: Config) -> PlannedSource:
    source = config.source
    folder = source.path
    if folder:
        tree.check_version(folder, config.onnxruntime, f"source.path: {source.path}")
    pins = DebianPins.load()
    debian = _uses_debian(config, pins, folder)
    parts: list[object] = [code_key("ortsmith.tools.sources.prepare"), config.onnxruntime]
    parts.append(environment_key("debian-extras") if debian else source.dependency_hashes)
    if folder:
        content = tree.content_key(folder)
        return PlannedSource(origin="folder", key=key_of(*parts, content), debian_dependencies=debian, content=content)
    if debian:
        return PlannedSource(origin="debian", key=key_of(*parts))
    # Only a digest can vouch that two mirrors hold the same release.
    return PlannedSource(origin="upstream", key=key_of(*parts, source.sha256 or redacted(source.mirror or "")))


def locked_name(plan: Plan) -> str | None:
    """The release archive's entry in the lock file, if nothing else pins it."""
    is_unpinned = plan.source.origin == "upstream" and not plan.config.source.sha256
    return f"the source of ONNX Runtime {plan.config.onnxruntime}" if is_unpinned else None


def release_digest(plan: Plan) -> str | None:
    return plan.lock_file.digest(name) if (name := locked_name(plan)) else plan.config.source.sha256


def is_locked_release(plan: Plan, record: Callable[[], Mapping[str, str]]) -> bool:
    """Whether what has that source record may be used. The lock file comes after planning, so no key covers it."""
    digest = release_digest(plan) if locked_name(plan) else None
    return not digest or record().get(RELEASE) == f"sha256:{digest}"


def lock_release(plan: Plan, record: Mapping[str, str]) -> None:
    if (name := locked_name(plan)) and RELEASE in record:
        plan.lock_file.enforce(name, record[RELEASE].removeprefix("sha256:"))


def is_debian() -> bool:
    """Derivatives such as Ubuntu have apt too, but their mirrors lack Debian's files."""
    return bool(shutil.which("apt-get")) and platform.freedesktop_os_release()["ID"] == "debian"


def _uses_debian(config: Config, pins: DebianPins, folder: Path | None) -> bool:
    source = config.source
    upstream_settings = [name for name in ("mirror", "sha256", "dependency_hashes") if getattr(source, name)]
    if source.origin == "debian":
        if config.onnxruntime != pins.version:
            raise OrtsmithError(
                f"source.origin: Debian has ONNX Runtime {pins.version}, not {config.onnxruntime}. "
                "Set `source.origin: upstream`."
            )
        if upstream_settings:
            raise OrtsmithError(
                f"source.{upstream_settings[0]} applies to upstream's archives. Remove it, or `source.origin: debian`."
            )
        return True
    if source.origin == "upstream" or upstream_settings or config.onnxruntime != pins.version:
        return False
    if folder and ((folder / "mirror").is_dir() or file_digest(folder / tree.DEPS) != pins.deps_sha256):
        return False
    return is_debian()
