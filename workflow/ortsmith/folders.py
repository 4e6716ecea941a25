"""What lies inside each kind of folder. `layout.py` says where the folders are."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.targets import ELF_LIBRARY

LIBRARY = ELF_LIBRARY
ARCHIVE = "libonnxruntime.a"
OPERATORS = "required_operators.config"


@dataclass(frozen=True)
class Conversion:
    """The work folder of one model."""

    folder: Path

    @property
    def record(self) -> Path:
        """A `ConvertedModel`, written last."""
        return self.folder / "converted.json"

    @property
    def optimized(self) -> Path:
        """Holds `<slug>.onnx` and its external data, if any."""
        return self.folder / "optimized"

    def ort(self, edition: str) -> Path:
        return self.folder / f"{edition}.ort"

    def operators(self, edition: str) -> Path:
        return self.folder / f"{edition}.config"

    @property
    def loadable(self) -> Path:
        """The `.onnx` file for a full build."""
        return self.folder / "loadable.onnx"

    def loadable_needs(self, family: str) -> Path:
        """The `GraphNeeds` of that file."""
        return self.folder / f"loadable-{family}.json"

    def inputs(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.inputs"

    def expected(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.expected"

    def labels(self, case: int) -> Path:
        return self.folder / "cases" / f"{case}.labels"

    @property
    def transforms(self) -> Path:
        """A `Transformed`, if the model has `optimize`."""
        return self.folder / "transforms.json"


@dataclass(frozen=True)
class TrainingFolder:
    """A model's training files: in the work folder, or as they are shipped, which is `artifacts` alone."""

    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def graphs(self) -> list[Path]:
        """In the order that a training session takes them."""
        return [self.folder / f"{name}.ort" for name in ("training", "eval", "optimizer")]

    @property
    def artifacts(self) -> list[Path]:
        return [self.checkpoint, *self.graphs]

    @property
    def record(self) -> Path:
        """A `PreparedTraining`, written last."""
        return self.folder / "prepared.json"

    def batch(self, number: int) -> Path:
        return self.folder / "batches" / f"{number}.inputs"

    @property
    def batches(self) -> list[Path]:
        return sorted(self.batch(0).parent.glob("*.inputs"), key=lambda path: int(path.stem))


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


@dataclass(frozen=True)
class Shipped:
    """What the user ships for one target."""

    folder: Path
    library_name: str = LIBRARY

    @property
    def library(self) -> Path:
        return self.folder / "lib" / self.library_name

    @property
    def loaders(self) -> list[Path]:
        """The script that belongs to a WebAssembly library."""
        return [self.library.with_suffix(".mjs")] if self.library.suffix == ".wasm" else []

    @property
    def companions(self) -> list[Path]:
        """Libraries that `library` needs, and that are shipped with it."""
        return sorted(self.folder.glob("lib/libc++_shared.so"))

    @property
    def operators(self) -> Path:
        return self.folder / OPERATORS

    @property
    def manifest(self) -> Path:
        return self.folder / "manifest.json"

    def model(self, slug: str) -> Path:
        return self.folder / "models" / f"{slug}.ort"

    def training(self, slug: str) -> TrainingFolder:
        return TrainingFolder(self.folder / "training" / slug)

    def loadable(self, slug: str) -> Path:
        return self.model(slug).with_suffix(".onnx")
