"""Which symbols an object defines and what each refers to, and so what a link keeps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ortsmith.base import processes
from ortsmith.tools.platforms.toolchain import Toolchain

_ENTRY = re.compile(r'^\^(\d+) = gv: \(name: "([^"]*)"(?:, summaries: .*?linkage: (\w+)(.*))?', re.MULTILINE)
_REFERENCE = re.compile(r"\^(\d+)")
LOCAL = "@"
"""Separates a file-local symbol from its object's name."""


@dataclass(frozen=True)
class Symbols:
    references: dict[str, list[str]]
    """By defined symbol."""
    strong: list[str]
    """Those that only this object can define."""
    roots: list[str]
    """Kept whenever the object is linked: its static constructors, or all that machine code refers to."""


def read_bitcode(path: Path, toolchain: Toolchain) -> Symbols:
    """From the summary that the linker itself uses to drop dead code."""
    command = [toolchain.tool("llvm-dis"), "--print-thinlto-index-only", str(path), "-o", "-"]
    entries = _ENTRY.findall(processes.run(command, f"Cannot read {path}"))
    local = ("internal", "private", "appending")
    names = {n: f"{name}{LOCAL}{path.stem}" if linkage in local else name for n, name, linkage, _ in entries}
    references = {
        names[n]: [names[other] for other in _REFERENCE.findall(rest) if other in names]
        for n, _, linkage, rest in entries
        if linkage and linkage != "available_externally"
    }
    strong = [name for _, name, linkage, _ in entries if linkage == "external"]
    return Symbols(references, strong, [names[n] for n, _, linkage, _ in entries if linkage == "appending"])


def read_machine_code(path: Path, toolchain: Toolchain) -> Symbols:
    listing = processes.run([toolchain.tool("llvm-nm"), "--extern-only", "--portability", path], f"Cannot read {path}")
    kinds = dict(line.split()[:2] for line in listing.splitlines())
    defined = [name for name, kind in kinds.items() if kind != "U"]
    return Symbols({name: [] for name in defined}, defined, [name for name, kind in kinds.items() if kind == "U"])


@dataclass
class Reach:
    """The result of following references from a library's exports."""

    linked: set[int] = field(default_factory=set)
    """Positions of the objects that define a live symbol."""
    edges: dict[str, list[str]] = field(default_factory=dict)
    """By live symbol."""
    owners: dict[str, int] = field(default_factory=dict)
    roots: list[str] = field(default_factory=list)

    @property
    def undefined(self) -> list[str]:
        return sorted(self.edges.keys() - self.owners.keys())


def reach(objects: Sequence[Symbols], exports: Iterable[str]) -> Reach:
    """An inline function has a copy in many objects. The linker may keep any, so the references of all count."""
    definers: dict[str, list[int]] = defaultdict(list)
    for position, symbols in enumerate(objects):
        for name in symbols.references:
            definers[name].append(position)
    strong = {name: position for position, symbols in reversed(list(enumerate(objects))) for name in symbols.strong}
    found = Reach(roots=list(exports))
    pending = list(found.roots)

    def follow(name: str, position: int) -> None:
        found.edges[name] += objects[position].references[name]
        pending.extend(objects[position].references[name])

    def link(position: int) -> None:
        found.linked.add(position)
        found.roots += objects[position].roots
        pending.extend(objects[position].roots)
        for name in sorted(objects[position].references.keys() & found.edges.keys()):
            follow(name, position)

    while pending:
        name = pending.pop()
        if name in found.edges:
            continue
        found.edges[name] = []
        if copies := definers.get(name):
            present = [position for position in copies if position in found.linked]
            found.owners[name] = owner = strong.get(name, (present or copies)[0])
            for position in present:
                follow(name, position)
            if owner not in found.linked:
                link(owner)
    return found


def demangle(names: Sequence[str], toolchain: Toolchain) -> dict[str, str]:
    readable: list[str] = []
    for start in range(0, len(names), 500):  # stays below the limit on a command line
        command = [toolchain.tool("llvm-cxxfilt"), *names[start : start + 500]]
        readable += processes.run(command, "Cannot demangle symbols").splitlines()
    return dict(zip(names, readable, strict=True))
