"""Running on the libstdc++ that came with glibc 2.28, though compiled against a newer one's headers.

The few symbols that it lacks are linked in from the static library.
"""

from collections.abc import Container, Iterable
from pathlib import Path

from packaging.version import Version
from pydantic import TypeAdapter

from ortsmith.base import files, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.tools.platforms.toolchain import Toolchain

OLDEST = {"GLIBCXX": Version("3.4.25"), "CXXABI": Version("1.3.11")}
"""GCC 8's, as on RHEL 8 and Debian 10."""

STREAMS = Path(__file__).with_name("streams.cc")
OLD_VERSIONS = Path(__file__).with_name("old_libstdcxx.cc")

_NEWER = TypeAdapter(dict[str, tuple[str, list[str]]])


def streams_source(cache: Cache) -> Path:
    """A source for every link. It lies in the cache because CMake records its path, and the package may move."""
    folder = cache.envs / f"streams-{key_of(STREAMS.read_text())}"
    return seals.ensure_folder(folder, lambda empty: files.copy(STREAMS, empty / STREAMS.name)) / STREAMS.name


def link_arguments(
    undefined: Iterable[str], defined: Container[str], toolchain: Toolchain, libraries: Path, folder: Path
) -> list[str]:
    """What to link so that none of these symbols is imported in a newer version."""
    folder = seals.ensure_folder(
        folder / f"libstdc++-{code_key(__name__)}", lambda empty: _index(toolchain, libraries, empty)
    )
    newer = _NEWER.validate_json((folder / "newer.json").read_bytes())
    members: set[str] = set()
    pending = list(undefined)
    while pending:
        symbol = pending.pop()
        member, references = newer.get(symbol, ("", []))
        if member and member not in members and symbol not in defined:
            members.add(member)
            pending += references
    # The archive comes last, for the helpers that those objects use and the shared library does not export.
    archive = libraries / "libstdc++.a"
    return [*(str(folder / member) for member in sorted(members)), "-lstdc++", str(archive)]


def _index(toolchain: Toolchain, libraries: Path, folder: Path) -> None:
    """Extracts the members that define newer symbols, and records those and the newer ones they refer to."""
    shared, archive = (libraries / f"libstdc++.{kind}" for kind in ("so", "a"))

    def listing(*arguments: str | Path) -> list[str]:
        command = [toolchain.tool("llvm-nm"), "--portability", "--extern-only", *arguments]
        return processes.run(command, "Cannot read libstdc++").splitlines()

    newer = set()
    for line in listing("--dynamic", "--defined-only", shared):
        name, _, version = line.split()[0].partition("@@")
        series, _, number = version.rpartition("_")
        if series in OLDEST and number[0].isdigit() and Version(number) > OLDEST[series]:
            newer.add(name)
    definers: dict[str, str] = {}
    references: dict[str, list[str]] = {}
    for line in listing("--print-file-name", archive):
        place, name, kind, *_ = line.rpartition("[")[2].split()
        member = place.removesuffix("]:")
        if name in newer and kind == "U":
            references.setdefault(member, []).append(name)
        elif name in newer:
            definers.setdefault(name, member)
    processes.run(
        [toolchain.tool("llvm-ar"), "x", archive, *set(definers.values())], "Cannot read libstdc++", cwd=folder
    )
    index = {name: (member, references.get(member, [])) for name, member in definers.items()}
    (folder / "newer.json").write_bytes(_NEWER.dump_json(index))
