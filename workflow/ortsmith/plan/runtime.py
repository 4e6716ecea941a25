"""A finished runtime: its folder, and the record of how it was made."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, Field

from ortsmith.base.records import Record
from ortsmith.config.targets import ELF_LIBRARY

LIBRARY = ELF_LIBRARY
ARCHIVE = "libonnxruntime.a"
KernelGroups = tuple[tuple[tuple[str, ...], int], ...]


@dataclass(frozen=True)
class RuntimeFolder:
    """A finished runtime, in the cache or in the work folder."""

    folder: Path
    library_name: str = LIBRARY

    @property
    def record(self) -> Path:
        return self.folder / "runtime.json"

    @property
    def shipped(self) -> Path:
        """`lib/`, `include/` and the licences, as they are shipped."""
        return self.folder / "shipped"

    @property
    def library(self) -> Path:
        return self.shipped / "lib" / self.library_name

    @property
    def archive(self) -> Path:
        return self.library.with_name(ARCHIVE)

    @property
    def linked_archive(self) -> Path:
        """A shared library made of the archive alone, for the runner."""
        return self.folder / "archive.so"

    @property
    def symbols(self) -> Path:
        return self.folder / f"{self.library.name}.debug"

    @property
    def runner(self) -> Path:
        return self.folder / "runner"

    @property
    def trainer(self) -> Path:
        """Only with the training API."""
        return self.folder / "trainer"


class Sizes(Record):
    """In bytes."""

    stripped: int
    compressed: int
    components: dict[str, int] = {}
    """Adds up to `stripped`. Empty where the engine cannot tell."""
    kernel_groups: KernelGroups = ()
    """Bytes needed by exactly these kernels and nothing else. A kernel is `domain;first-last opset;Operator`."""


class Runtime(Record):
    """A finished runtime. Holds no path of the machine that built it."""

    key: str
    ingredients: dict[str, str]
    onnxruntime: str
    source: dict[str, str]
    """Its origin, and each archive's digest."""
    toolchain: str
    engine: str
    flags: tuple[str, ...]
    edits: dict[str, str] = Field(validation_alias=AliasChoices("edits", "shortcuts"))  # its name up to 0.2
    """Each change to ONNX Runtime's text: `applied`, or why it was skipped."""
    trimmed_functions: tuple[str, ...] = ()
    """Of the C API. They return `ORT_NOT_IMPLEMENTED`."""
    soname: str = ""
    needs: dict[str, tuple[str, ...]]
    """System libraries, with the newest symbol versions imported from each."""
    sizes: Sizes
