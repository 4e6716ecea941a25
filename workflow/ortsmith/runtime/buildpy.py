"""The arguments of ONNX Runtime's `build.py`. Both engines configure through it."""

from collections.abc import Iterable
from pathlib import Path

from ortsmith.base import host
from ortsmith.plan.requirement import Features
from ortsmith.runtime.defines import check_names, with_user_defines
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.providers.registry import PROVIDERS

# Newer releases turn these on unless told otherwise.
# Each would have CMake download an archive of its own, past our mirror and pins.
OPT_OUTS = ("--no_kleidiai", "--no_telemetry")
PARSERS = ("tools/ci_build/build.py", "tools/ci_build/build_args.py")

SCRIPT = "tools/ci_build/build.py"


def known_to(root: Path, words: Iterable[str]) -> list[str]:
    """Those switches and choices that this tree's `build.py` has."""
    text = b"".join((root / name).read_bytes() for name in PARSERS if (root / name).is_file())
    return [word for word in words if f'"{word}"'.encode() in text]


def feature_flags(request: BuildRequest, features: Features) -> list[str]:
    flags = ["--config", request.settings.config, "--build_shared_lib", "--enable_reduced_operator_type_support"]
    flags += ["--disable_rtti", *_kind_flags(features)]
    switches = {
        "--disable_exceptions": request.settings.exceptions,
        "--disable_ml_ops": features.ml_ops,
        "--disable_contrib_ops": features.contrib_ops,
    }
    flags += [switch for switch, needed in switches.items() if not needed]
    flags += [flag for name in features.providers for flag in PROVIDERS[name].flags]
    types = {"float8": features.float8, "optional": features.optional, "sparsetensor": features.sparse}
    unused = [name for name, needed in types.items() if not needed]
    if not features.float8:  # no kernel for the CPU takes float4, so it is kept only beside its larger relative
        unused += known_to(request.sources.root, ["float4"])
    return [*flags, *(["--disable_types", *unused] if unused else [])]


def _kind_flags(features: Features) -> list[str]:
    training = ["--enable_training_apis"] if features.training else []
    if features.full:
        return training
    parts = {"extended": features.extended, "custom_ops": features.custom_ops}
    return [*training, "--minimal_build", *(name for name, wanted in parts.items() if wanted)]


def command(request: BuildRequest, features: Features, root: Path, operators: Path) -> list[str]:
    """All but `--build_dir` and what to do there."""
    defines = request.sources.cmake_defines | request.toolchain.cmake_defines()
    defines |= {"onnxruntime_BUILD_UNIT_TESTS": "OFF", "onnxruntime_USE_TELEMETRY": "OFF"}
    check_names(request.settings.cmake_defines, request.sources.root)
    defines = with_user_defines(defines, request.settings.cmake_defines)
    as_root = ["--allow_running_as_root"] if host.system() == "linux" else []  # in 1.24, Linux alone has it
    cmake, ctest = (str(host.program(request.toolchain.build_tools / name)) for name in ("cmake", "ctest"))
    return [
        *(str(request.python), str(root / SCRIPT), *feature_flags(request, features)),
        *request.toolchain.script_flags,
        *(flag for name in features.providers for flag in PROVIDERS[name].path_flags(request.settings)),
        *("--include_ops_by_config", str(operators), "--target", request.toolchain.cmake_target),
        *("--skip_tests", "--skip_submodule_sync", *as_root, "--compile_no_warning_as_error"),
        *known_to(request.sources.root, OPT_OUTS),
        *("--cmake_generator", request.toolchain.generator, "--cmake_path", cmake, "--ctest_path", ctest),
        *("--path_to_protoc_exe", str(request.sources.protoc)),
        *("--cmake_extra_defines", *(f"{name}={value}" for name, value in defines.items())),
    ]
