"""Packing the extension module and ONNX Runtime's Python files as a wheel."""

import base64
import hashlib
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

from ortsmith.environments.python import Python
from ortsmith.folders import OPERATORS

FOLDER = "wheels"

_METADATA = """\
Metadata-Version: 2.4
Name: onnxruntime
Version: {version}
Summary: ONNX Runtime, reduced to the operators of particular models
Project-URL: Source, https://github.com/microsoft/onnxruntime
License: MIT, and the licences of its dependencies in the files named here
{licences}Requires-Python: =={python}.*
Requires-Dist: numpy>=1.21.6
Description-Content-Type: text/plain

Built by ortsmith, not by ONNX Runtime's maintainers. It has only the operators in onnxruntime/{operators}.
"""
_WHEEL = "Wheel-Version: 1.0\nGenerator: ortsmith\nRoot-Is-Purelib: false\nTag: {tag}\n"


def wheel_version(release: str, runtime_key: str) -> str:
    """It meets a requirement on the release. The key makes pip replace a wheel that has other operators."""
    return f"{release}+ortsmith.k{runtime_key[:10]}"


def wheel_name(version: str, python: Python) -> str:
    return f"onnxruntime-{version}-{python.tag}.whl"


def package_files(root: Path, release: str, extension: Path, operators: str) -> dict[str, bytes]:
    """By path in the package. The tools for converting and quantizing are left out."""
    bindings = root / "onnxruntime/python"
    # CMake leaves each placeholder empty, except in builds for PyTorch.
    loader = re.sub(rb"@\w+@", b"", (bindings / "_pybind_state.py.in").read_bytes())
    return {f"capi/{path.name}": path.read_bytes() for path in (*bindings.glob("*.py"), extension)} | {
        "__init__.py": (root / "onnxruntime/__init__.py").read_bytes(),
        "capi/_pybind_state.py": loader,
        "capi/build_and_package_info.py": f'package_name = "onnxruntime"\n__version__ = "{release}"\n'.encode(),
        OPERATORS: operators.encode(),
    }


def write_wheel(
    folder: Path, version: str, python: Python, package: Mapping[str, bytes], licences: Mapping[str, Path]
) -> None:
    info = f"onnxruntime-{version}.dist-info"
    listed = "".join(f"License-File: {name}\n" for name in licences)
    metadata = _METADATA.format(version=version, licences=listed, python=python.version, operators=OPERATORS)
    entries = {f"onnxruntime/{name}": package[name] for name in sorted(package)}
    entries |= {f"{info}/licenses/{name}": path.read_bytes() for name, path in licences.items()}
    entries |= {f"{info}/METADATA": metadata.encode(), f"{info}/WHEEL": _WHEEL.format(tag=python.tag).encode()}
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in entries.items()]
    entries[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / wheel_name(version, python), "w") as archive:
        for name, content in entries.items():
            entry = zipfile.ZipInfo(name)  # with a fixed date
            entry.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=9)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
