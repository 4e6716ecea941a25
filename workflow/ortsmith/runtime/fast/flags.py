"""What the fast engine adds to ONNX Runtime's own flags."""

from ortsmith.config.schema import BuildSettings
from ortsmith.runtime.fast.project import Unit

COMPILE = (
    "-flto=full",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    # Messages name a file and a function: shorter, and the same wherever the source lies.
    "-D__FILE__=__FILE_NAME__",
    "-D__PRETTY_FUNCTION__=__func__",
)
LINK = (
    "-flto=full",
    "-Wl,--lto-O2,--icf=all,-O2",
    # A fixed number, so that the bytes do not depend on the cores of the machine.
    "-Wl,--lto-partitions=4",
    "-Wl,--as-needed,--hash-style=gnu,--build-id=sha1",
)
# Where inference spends its time: kernels, their libraries, and the loop that runs them.
HOT_COMPONENTS = ("onnxruntime_mlas", "onnxruntime_providers", "onnxruntime_util")


def is_hot(unit: Unit) -> bool:
    return unit.component in HOT_COMPONENTS and "op_reduction.generated" not in unit.source.parts


def optimization(unit: Unit, settings: BuildSettings) -> tuple[str, ...]:
    return ("-Oz",) if settings.config == "MinSizeRel" and not is_hot(unit) else ()
