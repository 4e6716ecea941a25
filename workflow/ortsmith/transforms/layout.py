"""When a model may take the NCHWc layout, and saving it so."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from ortsmith.environments.conda import ensure_environment
from ortsmith.models.onnx_file import OnnxFile
from ortsmith.models.protos import all_nodes
from ortsmith.plan import Plan
from ortsmith.sources.prepare import ensure_sources
from ortsmith.targets import Target, host_target
from ortsmith.transforms.blocked import BLOCK, PLATFORM_SOURCE, BlockedSaver, Saving, minimal_block_sizes
from ortsmith.transforms.graphs import StepError, attribute

# Its one filter is padded to a whole block.
GAUGE = '<ir_version: 8, opset_import: ["": 13]> gauge (float[1,1,2,2] x) => (float[1,1,2,2] y) { y = Conv(x, w) }'


def takes_blocks(target: Target) -> bool:
    return target.machine == "x86_64"


def has_convolutions(file: OnnxFile) -> bool:
    convolutions = (node for node in all_nodes(file.model) if node.op_type == "Conv")
    return any(len(attribute(node, "kernel_shape", (0, 0))) == 2 for node in convolutions)


def check_settings(plan: Plan) -> None:
    convert = plan.config.convert
    if (convert.style, convert.level) != ("Fixed", "all"):
        raise StepError("`nchwc` needs `convert.style: Fixed` and `convert.level: all`, and no `providers`.")
    if plan.config.build.kind == "full":
        raise StepError("`nchwc` is unsafe in a full build, whose block size depends on the device's processor.")
    if not takes_blocks(host_target()):
        raise StepError("`nchwc` can be converted only on an x86-64 machine.")


def check_source(plan: Plan) -> None:
    source = (ensure_sources(plan).root / PLATFORM_SOURCE).read_text(encoding="utf-8")
    if minimal_block_sizes(source) != {BLOCK}:
        raise StepError("`nchwc` is unsafe with this ONNX Runtime: its block size depends on the device's processor.")


def save_blocked(plan: Plan, source: Path, destination: Path, entries: Mapping[str, str]) -> None:
    """The process that converts also converts a gauge, which shows the block size that it used."""
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        gauge = parser.parse_model(GAUGE)
        gauge.graph.initializer.append(numpy_helper.from_array(np.ones((1, 1, 1, 1), np.float32), "w"))
        onnx.save(gauge, f"{scratch}/gauge.onnx")
        gauging: Saving = (f"{scratch}/gauge.onnx", f"{scratch}/gauged.onnx", {})
        saver = BlockedSaver()
        saver.save(gauging)
        if _block_size(gauging) != BLOCK and host_target().system == "linux":
            prefix = ensure_environment("valgrind", plan.cache)
            launcher = [str(prefix / "bin/valgrind"), "--command-line-only=yes", "--tool=none", "--quiet"]
            saver = BlockedSaver(launcher, {"VALGRIND_LIB": str(prefix / "libexec/valgrind")})
        saver.save(gauging, (str(source), str(destination), entries))
        if (size := _block_size(gauging)) != BLOCK:
            destination.unlink()
            raise StepError(f"`nchwc`: the converter uses blocks of {size} channels here, and the runtime {BLOCK}.")


def _block_size(gauging: Saving) -> int:
    return int(onnx.load(gauging[1]).graph.initializer[0].dims[0])
