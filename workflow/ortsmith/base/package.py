"""Where ortsmith's own files are, and keys of its code.

A key follows a module's imports, so new logic redoes all the work that it affects.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ortsmith.base.keys import key_of

PACKAGE = Path(__file__).parents[1]
# Parsing every module would double the time to plan. The tests compare this with a parser.
_IMPORT = re.compile(r"from ortsmith([\w.]*) import (\([^)]*\)|.*)")
_SCRIPT = re.compile(r'__file__\)\.with_name\("(\w+\.py)"\)')

# A wheel carries the Snakefile and its folders inside the package; a checkout has them at its top.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
ENVS = PROJECT / "envs"


def code_key(*modules: str) -> str:
    """Of these modules, such as `ortsmith.keys`, and all that they use. Without any, of the whole package."""
    return key_of([(name, _files()[name].digest) for name in code_files(*modules)])


@cache
def code_files(*modules: str) -> list[str]:
    """By path in the package. A module uses its imports, the scripts that it names, and its folder's other files."""
    found: set[str] = set()
    pending = [_module_file(name.removeprefix("ortsmith")) for name in modules] or list(_files())
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += _uses(name)
    return sorted(found)


@dataclass(frozen=True)
class _File:
    digest: str
    package: str
    """The nearest folder above it that has modules."""
    code: str


@cache
def _files() -> dict[str, _File]:
    files, packages = {}, {"": ""}
    for parent, folders, names in os.walk(PACKAGE):
        folder = parent[len(str(PACKAGE)) + 1 :].replace(os.sep, "/")
        # A wheel's `project` is the Snakefile and its folders.
        folders[:] = [name for name in folders if name != "__pycache__" and (folder, name) != ("", "project")]
        packages[folder] = folder if "__init__.py" in names else packages[folder.rpartition("/")[0]]
        for name in (name for name in names if not name.startswith(".")):
            with open(f"{parent}/{name}", "rb") as file:  # noqa: PTH123 - a Path costs more than the reading
                content = file.read()
            code = content.decode() if name.endswith(".py") else ""
            files[f"{folder}/{name}".lstrip("/")] = _File(hashlib.sha256(content).hexdigest(), packages[folder], code)
    return files


def _module_file(dotted: str) -> str:
    path = dotted.replace(".", "/")
    return (f"{path}.py" if f"{path[1:]}.py" in _files() else f"{path}/__init__.py")[1:]


@cache
def _uses(name: str) -> list[str]:
    file = _files()[name]
    if name.endswith("__init__.py"):
        above = f"{file.package.rpartition('/')[0]}/__init__.py".lstrip("/")
        used = [above, *(other for other, its in _files().items() if its.package == file.package and not its.code)]
    else:
        used = [f"{file.package}/{each}".lstrip("/") for each in ("__init__.py", *_SCRIPT.findall(file.code))]
    for module, names in _IMPORT.findall(file.code):
        used += [_module_file(module), *(_module_file(f"{module}.{each}") for each in re.findall(r"\w+", names))]
    return [each for each in used if each in _files()]
