"""The parts of an ONNX Runtime tree that a build can use."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of

DEPS = "cmake/deps.txt"
API = "include/onnxruntime/core/session"
TRAINING_API = "orttraining/orttraining/training_api/include"
NOTICES = ("LICENSE", "ThirdPartyNotices.txt")
# Tests and their data, GPU binaries, submodules that CMake does not read, and what working in a checkout leaves.
LEFT_OUT = (
    "build/",
    "cmake/external/emsdk/",
    "cmake/external/libprotobuf-mutator/",
    "cmake/external/onnx/",
    "csharp/",
    "docs/",
    "js/",
    "mirror/",
    "onnxruntime/contrib_ops/cuda/bert/tensorrt_fused_multihead_attention/",
    "onnxruntime/contrib_ops/cuda/sparse/",
    "onnxruntime/test/",
    "orttraining/orttraining/test/",
    "winml/",
)


def is_kept(relative: str) -> bool:
    return not f"{relative}/".startswith((".", *LEFT_OUT)) and "__pycache__" not in relative


def kept_files(root: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        subfolders[:] = sorted(name for name in subfolders if is_kept(prefix + name))
        yield from (prefix + name for name in sorted(names) if is_kept(prefix + name) and Path(folder, name).is_file())


def content_key(root: Path) -> str:
    return key_of({name: file_digest(root / name) for name in kept_files(root)})


def copy_tree(source: Path, destination: Path) -> None:
    for name in kept_files(source):
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, destination / name)
        if os.access(source / name, os.X_OK):
            (destination / name).chmod(0o755)


def check_version(root: Path, version: str, what: str) -> None:
    """`what` starts the error: the setting or archive that gave this tree."""
    for name in ("VERSION_NUMBER", DEPS):
        if not (root / name).is_file():
            raise OrtsmithError(f"{what} is not ONNX Runtime's source: it has no {name}.")
    found = (root / "VERSION_NUMBER").read_text(encoding="utf-8-sig", errors="replace").strip()
    if found != version:
        raise OrtsmithError(
            f"{what} holds ONNX Runtime {found}, but models are converted with {version}. "
            f'Set `onnxruntime: "{found}"`, or use the source of v{version}.'
        )
