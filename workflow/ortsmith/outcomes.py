"""What each stage tells the later ones."""

from typing import Literal, get_args

from ortsmith.config.build import Provider
from ortsmith.keys import key_of
from ortsmith.plan import PlannedTarget
from ortsmith.record import Record

TypeSupport = Literal["maps", "sparse", "optional", "float8"]
KernelGroups = tuple[tuple[tuple[str, ...], int], ...]
Precision = Literal["float32", "float16", "quantized"]


class ConvertedModel(Record):
    sha256: str
    """Of the original `.onnx` file."""
    data_sha256: str | None = None
    """Of a downloaded model's external data."""
    original_bytes: int
    cases: int
    """How many pairs of inputs and expected outputs were stored."""
    samples: Literal["given", "generated"]
    precision: Precision
    """The coarsest arithmetic in the graph, which sets the default tolerance."""
    random_outputs: tuple[str, ...]
    """Outputs that depend on a random operator, so cannot be compared by value."""
    type_support: tuple[TypeSupport, ...]


class GraphNeeds(Record):
    """What a graph that is shipped besides a model's `.ort` file needs."""

    operators: str
    type_support: tuple[TypeSupport, ...]


class Features(Record):
    """The optional parts of ONNX Runtime that a build keeps."""

    ml_ops: bool = False
    contrib_ops: bool = False
    sparse: bool = False
    optional: bool = False
    float8: bool = False
    extended: bool = False
    """An extended minimal build, or more."""
    full: bool = False
    custom_ops: bool = False
    training: bool = False
    xnnpack: bool = False
    nnapi: bool = False
    qnn: bool = False

    @property
    def providers(self) -> list[Provider]:
        """Besides the CPU's."""
        return [name for name in get_args(Provider) if getattr(self, name, False)]


class Requirement(Record):
    """What one target's runtime must be able to run."""

    operators: str
    """The canonical operator config."""
    features: Features

    def ingredients(self, planned: PlannedTarget) -> dict[str, str]:
        return planned.ingredients | {"operators": key_of(self.operators), "features": key_of(self.features)}

    def runtime_key(self, planned: PlannedTarget) -> str:
        return key_of(self.ingredients(planned))


class Requirements(Record):
    targets: dict[str, Requirement]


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
    shortcuts: dict[str, str]
    """Each size or speed measure: `applied`, or why it was skipped."""
    soname: str = ""
    needs: dict[str, tuple[str, ...]]
    """System libraries, with the newest symbol versions imported from each."""
    sizes: Sizes
