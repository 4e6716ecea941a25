"""What the fast engine adds to ONNX Runtime's own flags."""

from ortsmith.config.build import BuildSettings
from ortsmith.config.targets import Target
from ortsmith.runtime.fast.project import KERNELS, Unit

# The version script hides all but the C API, so the linker sees every caller of a virtual function.
WHOLE_PROGRAM = ("-flto=full", "-fwhole-program-vtables", "-fvirtual-function-elimination")
COMPILE = (
    *WHOLE_PROGRAM,
    "-Xclang=-ftype-visibility=hidden",
    "-fvisibility-inlines-hidden",
    "-fno-sized-deallocation",
    # Messages name a file and a function: shorter, and the same wherever the source lies.
    "-D__FILE__=__FILE_NAME__",
    "-D__PRETTY_FUNCTION__=__func__",
)
MACHINE_CODE = ("-fno-lto", "-Os", "-fvisibility=hidden")
# wasm-ld lacks most of what LINK adds, and partitions would drop the constructor of the C++ API: see partitions.py.
WASM_LINK = (
    *WHOLE_PROGRAM,
    "-Wl,-mllvm,-wholeprogramdevirt-branch-funnel-threshold=0",  # crashes LLVM 19, and serves only retpolines
    "-Wl,--lto-O2,-O2",
    # Hot loops were inlined when their source was compiled. Between sources, inline only what saves bytes.
    "-Wl,-mllvm,-inline-threshold=5",
)
LINK = (
    *WASM_LINK,
    "-Wl,--icf=all",
    # A fixed number, so that the bytes do not depend on the cores of the machine.
    "-Wl,--lto-partitions=4",
    "-Wl,--as-needed,--hash-style=gnu,--build-id=sha1",
)
PE_LINK = (
    *WHOLE_PROGRAM,
    *("-Wl,-mllvm,-wholeprogramdevirt-branch-funnel-threshold=0", "-Wl,--lto-O2", "-Wl,-mllvm,-inline-threshold=5"),
    "-Wl,--icf=all,--gc-sections",
    "-Wl,--Xlink=-opt:lldltopartitions=4",
    # lld would look for undefined symbols before it drops dead code. This way it looks afterwards, and still fails.
    "-Wl,--Xlink=-force:unresolved,--Xlink=-WX",
    "-Wl,--disable-auto-import,--no-insert-timestamp,--build-id",
)
# Where inference spends its time: kernels and their libraries.
HOT_COMPONENTS = (
    *("onnxruntime_mlas", KERNELS, "onnxruntime_util"),
    *("microkernels-prod", "operator-run", "packing", "indirection", "pthreadpool", "kleidiai"),
)


def link(target: Target) -> tuple[str, ...]:
    return {"elf": LINK, "pe": PE_LINK}.get(target.binary, WASM_LINK)


def is_hot(unit: Unit) -> bool:
    return unit.component.removeprefix("xnnpack-") in HOT_COMPONENTS and not unit.reduced_name


def optimization(unit: Unit, settings: BuildSettings, target: Target) -> tuple[str, ...]:
    if settings.config != "MinSizeRel" or is_hot(unit):
        return ()
    if not settings.exceptions:
        return ("-Oz",)
    # With a frame pointer, the unwind tables need not describe every push and pop, nor code that cannot throw.
    return ("-Oz", "-fno-omit-frame-pointer", *["-fno-asynchronous-unwind-tables"] * target.is_elf)
