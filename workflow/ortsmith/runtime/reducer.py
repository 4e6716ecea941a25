"""Excluding kernels with ONNX Runtime's own reducer."""

import tempfile
from pathlib import Path

from ortsmith import processes
from ortsmith.runtime.order import Order

GENERATED = "op_reduction.generated"


def reduce_kernels(order: Order) -> dict[str, str]:
    """The reduced registration files and type overrides, by their path in the tree."""
    script = order.sources.root / "tools/ci_build/reduce_op_kernels.py"
    extended = ["--is_extended_minimal_build_or_higher"] if order.requirement.features.extended else []
    with tempfile.TemporaryDirectory() as scratch:
        config, generated = Path(scratch, "operators.config"), Path(scratch, GENERATED)
        config.write_text(order.requirement.operators)
        processes.run(
            [order.python, script, config, "--cmake_build_dir", scratch, "--enable_type_reduction", *extended],
            "ONNX Runtime's reducer rejected the merged operators",
            env=order.environment,
        )
        written = sorted(path for path in generated.rglob("*") if path.is_file())
        return {path.relative_to(generated).as_posix(): path.read_text(encoding="utf-8") for path in written}
