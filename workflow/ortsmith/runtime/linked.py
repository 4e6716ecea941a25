"""What an engine delivers."""

from dataclasses import dataclass, field
from pathlib import Path

from ortsmith.outcomes import KernelGroups


@dataclass(frozen=True)
class Linked:
    library: Path
    """With its symbols, if the engine keeps them."""
    engine: str
    flags: tuple[str, ...]
    shortcuts: dict[str, str] = field(default_factory=dict)
    code_sizes: dict[str, int] = field(default_factory=dict)
    """Bytes of functions and named data, by component."""
    kernel_groups: KernelGroups = ()


class UnsupportedTree(Exception):
    """The fast engine does not understand this version of ONNX Runtime."""
