"""XNNPACK: Google's kernels for the CPU."""

from ortsmith.tools.providers.provider import Dependencies, Provider


class Xnnpack(Provider):
    name = "xnnpack"
    systems = ("linux", "android")
    has_own_threads = True
    dependencies = Dependencies(
        upstream=("googlexnnpack", "pthreadpool", "fxdiv", "kleidiai"),
        not_in_debian=("kleidiai",),
        debian_defines={"XNNPACK_ENABLE_KLEIDIAI": "OFF"},
    )

    def options(self, threads: int) -> dict[str, str]:
        return {"intra_op_num_threads": str(threads)}
