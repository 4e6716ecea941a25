"""The stock ONNX Runtime wheel, set up to be quiet and sparing with memory."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import

import onnxruntime

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.graph.onnx_file import DISABLED

FATAL = 4
LEVELS = {
    "disable": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
# Its layout suits only the processor that converts.
NCHWC = "NchwcTransformer"


custom_libraries: list[Path] = []
"""Every session of this process registers them."""

__all__ = ["custom_libraries", "onnxruntime", "open_session", "reason", "use_custom_libraries"]

# Whatever fails also raises, and is reported once, in our words.
onnxruntime.set_default_logger_severity(FATAL)
onnxruntime.set_seed(0)


def use_custom_libraries(paths: Sequence[Path]) -> None:
    custom_libraries[:] = [path.resolve() for path in paths]
    for path in custom_libraries:
        try:
            onnxruntime.SessionOptions().register_custom_ops_library(str(path))
        except Exception as error:  # the wheel's exceptions have no closer common base
            name = path.stem.removeprefix("lib")
            raise OrtsmithError(f"custom_operators.{name}: the converter cannot load it: {reason(error)}.") from error


def open_session(
    path: Path,
    level: str = "disable",
    save_to: Path | None = None,
    entries: Mapping[str, str] | None = None,
    profile: Path | None = None,
) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = LEVELS[level]
    options.log_severity_level = FATAL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    for library in custom_libraries:
        options.register_custom_ops_library(str(library))
    if save_to:
        options.optimized_model_filepath = str(save_to)
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    # Prepacking makes a second copy of the weights, to speed up runs that we make a few times at most.
    settings = {"session.disable_prepacking": "1", "session.load_model_format": "ONNX", **(entries or {})}
    for key, value in settings.items():
        options.add_session_config_entry(key, value)
    disabled = [*filter(None, settings.get(DISABLED, "").split(";")), NCHWC]
    session = onnxruntime.InferenceSession(
        str(path), options, providers=["CPUExecutionProvider"], disabled_optimizers=disabled
    )
    session.disable_fallback()
    return session


def reason(error: Exception) -> str:
    """ONNX Runtime's message, without its status code and the C++ locations it passed through."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:", "", str(error))
    text = re.sub(r"\S+\.(?:cc|h|cpp):\d+ (?:[^()\n]{0,200}\(.*?\)(?: const)?(?: \[with .*?\])? |\w+ )", "", text)
    return " ".join(text.split())[:600].rstrip(".") or type(error).__name__
