"""Finding Node, and fetching the onnxruntime-web release that loads a library."""

import logging
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base import archives, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.downloads import Download
from ortsmith.base.package import code_key
from ortsmith.tools.environments.conda import ensure_environment

OLDEST_NODE = 26
PACKAGE = "onnxruntime-web"
COMMON = "onnxruntime-common"
"""The one package that the script imports."""
SCRIPT = "ort.node.min.mjs"
# Of each archive. npm checks other versions against the registry's digest.
SHA256 = {
    f"{PACKAGE}@1.21.0": "9c6b3e0955aa8bc61b69f62873bb3bdb021010a6d1550b6a638a74af353f445c",
    f"{COMMON}@1.21.0": "9c6126102b312514e64703c0922772974ee5c83e89eb345161226bcfeb67a22c",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Node:
    program: Path
    version: str

    @classmethod
    def at(cls, program: Path) -> Self:
        version = processes.run([program, "--print", "process.versions.node"], "Node does not run. Take it off PATH")
        return cls(program, version.strip())

    @classmethod
    def find(cls, cache: Cache) -> Self:
        """The one on PATH if it is new enough and has npm, or else conda-forge's."""
        found = shutil.which("node")
        if found and Path(found).with_name("npm").exists():
            node = cls.at(Path(found).absolute())
            if int(node.version.partition(".")[0]) >= OLDEST_NODE:
                return node
        return cls.at(ensure_environment("node", cache) / "bin" / "node")


def fetch_package(version: str, node: Node, cache: Cache, package: str = PACKAGE) -> Path:
    """The archive alone, without the packages that it depends on."""
    release = f"{package}@{version}"

    def pack(_: str, destination: Path) -> None:
        log.info("Fetching %s", release)
        path = os.pathsep.join([str(node.program.parent), os.environ.get("PATH", os.defpath)])
        with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
            processes.run(
                [node.program.with_name("npm"), "pack", release, "--ignore-scripts", "--no-update-notifier"],
                f"targets: wasm32 is verified with {release}, which npm cannot fetch. "
                "Check the network, and that `onnxruntime` is a version of that package",
                cwd=Path(scratch),
                env=os.environ | {"PATH": path},
            )
            shutil.move(next(Path(scratch).glob("*.tgz")), destination)

    return Download(release, SHA256.get(release)).fetch(cache, pack)


def ensure_web_script(version: str, node: Node, cache: Cache) -> Path:
    """The package's own library is left out, so that nothing can fall back to it."""

    def unpack(folder: Path) -> None:
        archives.unpack(fetch_package(version, node, cache), folder, PACKAGE, strip=2, keep=lambda name: name == SCRIPT)
        archives.unpack(fetch_package(version, node, cache, COMMON), folder / "node_modules" / COMMON, COMMON, strip=1)

    return seals.ensure_folder(cache.envs / f"{PACKAGE}-{version}-{code_key(__name__)}", unpack) / SCRIPT
