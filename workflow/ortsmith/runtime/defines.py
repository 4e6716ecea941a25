"""Joining the user's `build.cmake_defines` to ortsmith's own."""

import re
from collections.abc import Mapping
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean

# What `build.py` derives from our flags. Set behind our back, the manifest would describe another library.
DECIDED_BY = {
    r"onnxruntime_(EXTENDED_)?MINIMAL_BUILD": "`build.kind`",
    r"onnxruntime_MINIMAL_BUILD_CUSTOM_OPS": "`custom_operators`",
    r"onnxruntime_ENABLE_TRAINING(_APIS)?": "a model's `training`",
    r"onnxruntime_DISABLE_EXCEPTIONS": "`build.exceptions`",
    r"onnxruntime_DISABLE_ML_OPS": "`build.ml_ops`",
    r"onnxruntime_DISABLE_CONTRIB_OPS": "`build.contrib_ops`",
    r"onnxruntime_REDUCED_OPS_BUILD|onnxruntime_DISABLE_(SPARSE_TENSORS|OPTIONAL_TYPE|FLOAT8_TYPES)": "the models",
    r"onnxruntime_BUILD_SHARED_LIB|onnxruntime_ENABLE_PYTHON": "`build.formats`",
    r"CMAKE_BUILD_TYPE": "`build.config`",
}
ADDED_FLAGS = Path(__file__).with_name("added_flags.cmake")


def with_user_defines(own: Mapping[str, str], user: Mapping[str, str]) -> dict[str, str]:
    """The user's flags come after ours and the toolchain's. Any other setting of ours cannot be replaced."""
    if added := [name for name in user if re.fullmatch(r"CMAKE_\w+_FLAGS", name)]:
        own = {**own, "CMAKE_PROJECT_onnxruntime_INCLUDE": ADDED_FLAGS.as_posix(), "ORTSMITH_ADDED": ";".join(added)}
    for name in user:
        decider = next((by for names, by in DECIDED_BY.items() if re.fullmatch(names, name)), None)
        if decider or (name in own and name not in added):
            raise OrtsmithError(
                f"build.cmake_defines.{name}: this follows from {decider or 'the target and the source'}. Remove it."
            )
    return {**own, **{f"ORTSMITH_{name}" if name in added else name: value for name, value in user.items()}}


def check_names(user: Mapping[str, str], root: Path) -> None:
    """CMake ignores a misspelled option."""
    if options := [name for name in user if name.lower().startswith("onnxruntime")]:
        scripts = [root / "cmake/CMakeLists.txt", *(root / "cmake").rglob("*.cmake")]
        text = "".join(script.read_text(encoding="utf-8", errors="replace") for script in scripts)
        known = set(re.findall(r"\bonnxruntime_[A-Z]\w*|\bONNXRUNTIME_\w+", text))
        for name in options:
            if name not in known:
                raise OrtsmithError(
                    f"build.cmake_defines.{name}: ONNX Runtime has no such option.{did_you_mean(name, known)}"
                )
