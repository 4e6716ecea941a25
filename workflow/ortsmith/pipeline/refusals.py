"""Settings that do not go together, or that this machine cannot follow. Planning refuses them."""

import platform
from collections.abc import Collection

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import LoadedConfig
from ortsmith.config.targets import Target, host_target
from ortsmith.tools.environments.converter import stand_in_python
from ortsmith.tools.platforms.registry import platform_of

OLDEST_GLIBC = (2, 28)


def check_kind(loaded: LoadedConfig) -> None:
    config, where = loaded.config, loaded.where("build", "kind")
    if config.build.kind == "minimal" and config.convert.style == "Runtime":
        raise OrtsmithError(
            f"{where}: a `minimal` build cannot optimize at load, as `convert.style: Runtime` and `build.providers` "
            "need. Set it to `extended` or `auto`."
        )
    if config.build.kind == "full":
        for name in ("exceptions", "contrib_ops"):
            if getattr(config.build, name) is False:
                raise OrtsmithError(f"{where}: a `full` build cannot do without `build.{name}`. Remove that setting.")


def check_trim(loaded: LoadedConfig, targets: Collection[Target]) -> None:
    config, where = loaded.config, loaded.where("build", "trim")
    if "parallel" in config.build.trimmed and "parallel" in config.benchmark.execution_mode:
        raise OrtsmithError(f"{where}: `benchmark.execution_mode` asks for `parallel`, which this takes out.")
    for target in targets if config.build.trim else ():
        if not platform_of(target, config).has_fast_engine:
            raise OrtsmithError(f"{where}: {target.name} is built by ONNX Runtime's own script, which cannot trim.")


def check_c_library() -> None:
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < OLDEST_GLIBC:
        raise OrtsmithError("The toolchain needs glibc 2.28 or newer. Use a container, such as Debian 12.")


def check_host(loaded: LoadedConfig, targets: Collection[Target]) -> None:
    config, here = loaded.config, host_target()
    if here.system == "linux":
        check_c_library()
    elif python := stand_in_python(config.onnxruntime):
        raise OrtsmithError(
            f"{loaded.where('onnxruntime')}: {config.onnxruntime} has no wheel for this Python. "
            f"Install ortsmith in Python {python.version}."
        )
    for name, model in config.models.items():
        where = loaded.where("models", name)
        steps = [step for each in (model, *map(model.variant, model.variants)) for step in each.optimize]
        if model.training and here.name != "linux-x86_64":
            raise OrtsmithError(
                f"{where}.training: the wheel that makes training graphs exists only for x86-64 Linux, and this is "
                f"{here.name}. Run there: it builds for Arm targets too."
            )
        if here.system == "windows" and any(step.auto for step in steps):
            raise OrtsmithError(
                f"{where}.optimize: `auto` measures with a program that does not run on Windows. "
                "List the steps instead, such as those that `auto` chose for linux-x86_64."
            )
