"""What this machine cannot do, refused before anything is fetched or compiled."""

import platform
from collections.abc import Collection

from ortsmith import host
from ortsmith.config.load import LoadedConfig
from ortsmith.environments.converter import borrowed_python
from ortsmith.errors import OrtsmithError
from ortsmith.targets import Target, host_target

OLDEST_GLIBC = (2, 28)


def check_c_library() -> None:
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < OLDEST_GLIBC:
        raise OrtsmithError("The toolchain needs glibc 2.28 or newer. Use a container, such as Debian 12.")


def check_host(loaded: LoadedConfig, targets: Collection[Target]) -> None:
    config, here = loaded.config, host_target()
    if here.system == "linux":
        check_c_library()
    elif python := borrowed_python(config.onnxruntime):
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
        blocked = any(step.nchwc for step in steps) and any(target.machine == "x86_64" for target in targets)
        if blocked and host.machine() != "x86_64":
            raise OrtsmithError(f"{where}.optimize: `nchwc` converts only on an x86-64 machine. Remove the step.")
