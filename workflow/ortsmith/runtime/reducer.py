"""Excluding kernels with ONNX Runtime's own reducer."""

import tempfile
from pathlib import Path

from ortsmith.base import processes
from ortsmith.runtime.request import BuildRequest

GENERATED = "op_reduction.generated"


def reduce_kernels(request: BuildRequest) -> dict[str, str]:
    """The reduced registration files and type overrides, by their path in the tree."""
    script = request.sources.root / "tools/ci_build/reduce_op_kernels.py"
    extended = ["--is_extended_minimal_build_or_higher"] if request.requirement.features.extended else []
    with tempfile.TemporaryDirectory() as scratch:
        config, generated = Path(scratch, "operators.config"), Path(scratch, GENERATED)
        config.write_text(request.requirement.operators)
        processes.run(
            [request.python, script, config, "--cmake_build_dir", scratch, "--enable_type_reduction", *extended],
            "ONNX Runtime's reducer rejected the merged operators",
            env=request.environment,
        )
        written = sorted(path for path in generated.rglob("*") if path.is_file())
        return {path.relative_to(generated).as_posix(): path.read_text(encoding="utf-8") for path in written}
