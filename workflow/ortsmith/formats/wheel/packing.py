"""Packing the extension module and ONNX Runtime's Python files as a wheel."""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ortsmith.base import archives
from ortsmith.formats.wheel import bindings
from ortsmith.plan.requirement import OPERATORS
from ortsmith.plan.runtime import RuntimeFolder
from ortsmith.runtime.fast.engine import FastBuild, Product
from ortsmith.runtime.finish import split_symbols
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.environments.python import Python, pythons_for
from ortsmith.tools.sources.tree import NOTICES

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


class Wheels(Product):
    name = "wheel"

    def link(self, build: FastBuild, library: Path) -> None:
        for python in pythons_for(build.request.planned.target, build.request.plan.config):
            bindings.link_extension(build, python, library.with_name(bindings.module_name(python)))

    def finish(self, request: BuildRequest, runtime: RuntimeFolder, needs: Iterable[str]) -> None:
        for python in pythons_for(request.planned.target, request.plan.config):
            _pack_wheel(request, python, runtime)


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
    (folder / wheel_name(version, python)).write_bytes(archives.zipped(entries))


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def _pack_wheel(request: BuildRequest, python: Python, runtime: RuntimeFolder) -> None:
    root, release = request.sources.root, request.plan.config.onnxruntime
    name = bindings.module_name(python)
    stripped = runtime.library.with_name(name)
    split_symbols(request, runtime.folder / name, stripped, runtime.symbols.with_name(f"{name}.debug"))
    package = package_files(root, release, stripped, request.requirement.operators)
    stripped.unlink()
    pybind11 = next(bindings.ensure_pybind11(root, python, request.plan.cache).glob("*.dist-info/**/LICENSE"))
    licences = {name: root / name for name in NOTICES} | {"LICENSE-pybind11": pybind11}
    version = wheel_version(release, request.requirement.runtime_key(request.planned))
    write_wheel(runtime.shipped / FOLDER, version, python, package, licences)
