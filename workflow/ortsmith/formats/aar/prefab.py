"""The Prefab package, through which Gradle hands the headers and the library to an application's own C++."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ortsmith.config.schema import Config

NAME = "onnxruntime"
MODULE = f"prefab/modules/{NAME}"


def prefab_entries(
    config: Config, ndk: int, headers: Sequence[Path], libraries: Mapping[str, Path]
) -> dict[str, bytes]:
    """By path in the archive. `ndk` is the major version, and `libraries` are by ABI."""
    # Prefab refuses a shared library that declares a static libc++. Ours is private, behind a C API.
    stl = "c++_shared" if config.android.libcxx == "shared" else "none"
    records: dict[str, object] = {
        "prefab/prefab.json": {"schema_version": 2, "name": NAME, "version": config.onnxruntime, "dependencies": []},
        f"{MODULE}/module.json": {"export_libraries": []},
    }
    entries = {f"{MODULE}/include/{header.name}": header.read_bytes() for header in headers}
    for abi, library in libraries.items():
        folder = f"{MODULE}/libs/android.{abi}"
        records[f"{folder}/abi.json"] = {"abi": abi, "api": config.android.api, "ndk": ndk, "stl": stl, "static": False}
        entries[f"{folder}/{library.name}"] = library.read_bytes()
    return entries | {name: json.dumps(record, indent=2).encode() for name, record in records.items()}
