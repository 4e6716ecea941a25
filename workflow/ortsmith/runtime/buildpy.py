"""The arguments of ONNX Runtime's `build.py`. Both engines configure through it."""

from pathlib import Path

from ortsmith import host
from ortsmith.outcomes import Features
from ortsmith.runtime.defines import check_names, with_user_defines
from ortsmith.runtime.order import Order
from ortsmith.sources.defaults import opt_outs

SCRIPT = "tools/ci_build/build.py"


def feature_flags(order: Order, features: Features) -> list[str]:
    flags = ["--config", order.settings.config, "--build_shared_lib", "--enable_reduced_operator_type_support"]
    flags += ["--disable_rtti", *_kind_flags(features)]
    switches = {
        "--disable_exceptions": order.settings.exceptions,
        "--disable_ml_ops": features.ml_ops,
        "--disable_contrib_ops": features.contrib_ops,
    }
    flags += [switch for switch, needed in switches.items() if not needed]
    flags += [f"--use_{name}" for name in features.providers if name != "qnn"]
    flags += ["--use_qnn", "static_lib"] if features.qnn else []
    types = {"float8": features.float8, "optional": features.optional, "sparsetensor": features.sparse}
    unused = [name for name, needed in types.items() if not needed]
    return [*flags, *(["--disable_types", *unused] if unused else [])]


def _kind_flags(features: Features) -> list[str]:
    training = ["--enable_training_apis"] if features.training else []
    if features.full:
        return training
    parts = {"extended": features.extended, "custom_ops": features.custom_ops}
    return [*training, "--minimal_build", *(name for name, wanted in parts.items() if wanted)]


def command(order: Order, features: Features, root: Path, operators: Path) -> list[str]:
    """All but `--build_dir` and what to do there."""
    defines = order.sources.cmake_defines | order.toolchain.cmake_defines()
    defines |= {"onnxruntime_BUILD_UNIT_TESTS": "OFF", "onnxruntime_USE_TELEMETRY": "OFF"}
    check_names(order.settings.cmake_defines, order.sources.root)
    defines = with_user_defines(defines, order.settings.cmake_defines)
    as_root = ["--allow_running_as_root"] if host.system() == "linux" else []  # in 1.24, Linux alone has it
    cmake, ctest = (str(host.program(order.toolchain.build_tools / name)) for name in ("cmake", "ctest"))
    return [
        *(str(order.python), str(root / SCRIPT), *feature_flags(order, features)),
        *order.toolchain.script_flags,
        *(["--qnn_home", str(sdk.resolve())] if features.qnn and (sdk := order.settings.qnn_sdk) else []),
        *("--include_ops_by_config", str(operators), "--target", order.toolchain.cmake_target),
        *("--skip_tests", "--skip_submodule_sync", *as_root, "--compile_no_warning_as_error"),
        *opt_outs(order.sources.root),
        *("--cmake_generator", order.toolchain.generator, "--cmake_path", cmake, "--ctest_path", ctest),
        *("--path_to_protoc_exe", str(order.sources.protoc)),
        *("--cmake_extra_defines", *(f"{name}={value}" for name, value in defines.items())),
    ]
