"""WebAssembly with SIMD and threads, as onnxruntime-web loads it: conda-forge's Emscripten."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.config.build import BuildSettings
from ortsmith.config.targets import TARGETS
from ortsmith.tools.environments.conda import ensure_environment, environment_key
from ortsmith.tools.platforms.platform import Platform
from ortsmith.tools.platforms.toolchain import Toolchain

ENVIRONMENTS = ("build-tools", "emscripten", "binaryen")
# What onnxruntime-web calls. Emscripten stopped exporting the heaps unasked after ONNX Runtime 1.21.
RUNTIME_METHODS = (
    *("stackAlloc", "stackRestore", "stackSave", "UTF8ToString", "stringToUTF8", "lengthBytesUTF8"),
    *("getValue", "setValue", "HEAP8", "HEAPU8", "HEAP32", "HEAPU32"),
)
# The first two are the defaults of `build.py --build_wasm`. The third spares compiling OpenGL and OpenAL.
SETTINGS = (
    "MALLOC=dlmalloc",
    "STACK_SIZE=5242880",
    "AUTO_NATIVE_LIBRARIES=0",
    f"EXPORTED_RUNTIME_METHODS={','.join(RUNTIME_METHODS)}",
)


class Wasm(Platform):
    has_headers = False

    @property
    def settings(self) -> BuildSettings:
        return self.config.build

    def key(self) -> str:
        if not TARGETS["linux-x86_64"].is_native:
            raise OrtsmithError(
                f"targets: {self.target.name} builds only on x86-64 Linux. Run in a container of that kind."
            )
        return key_of(*map(environment_key, ENVIRONMENTS))

    @property
    def environments(self) -> list[str]:
        return list(ENVIRONMENTS)

    def toolchain(self, cache: Cache) -> "WasmToolchain":
        build_tools, emscripten, binaryen = (ensure_environment(name, cache) for name in ENVIRONMENTS)
        libraries = emscripten.with_name(f"{emscripten.name}-libraries")
        return WasmToolchain(
            self.target, emscripten / "bin", build_tools / "bin", binaryen, libraries, self.settings.exceptions
        )

    def emulator(self, cache: Cache) -> str:
        return "install Node"


@dataclass(frozen=True)
class WasmToolchain(Toolchain):
    binaryen: Path
    libraries: Path
    """Emscripten compiles its C and C++ libraries to here on first use."""
    exceptions: bool

    cmake_target = "onnxruntime_webassembly"

    @property
    def root(self) -> Path:
        return next(self.llvm.parent.glob("lib/emscripten-*"))

    @property
    def compiler(self) -> list[str]:
        return [str(self.root / "em++")]

    @property
    def script_flags(self) -> list[str]:
        # Not --build_wasm, which downloads a toolchain into the source tree. Catching exceptions only at the
        # API is how onnxruntime-web's own library is built: each catch costs a call through JavaScript.
        catching = "--enable_wasm_api_exception_catching" if self.exceptions else "--disable_wasm_exception_catching"
        return ["--enable_wasm_threads", catching]

    @property
    def variables(self) -> dict[str, str]:
        return super().variables | {
            "EM_CACHE": str(self.libraries),
            "EM_LLVM_ROOT": str(self.llvm),
            "EM_NODE_JS": self.tool("node"),
            "EM_BINARYEN_ROOT": str(self.binaryen),
        }

    def link_output(self, library: Path) -> Path:
        return library.with_suffix(".mjs")

    def link_arguments(self, undefined: Iterable[str], defined: Container[str], folder: Path) -> list[str]:
        return ["--profiling-funcs", "-Wl,--no-demangle"]  # the symbols, which are split off afterwards

    def cmake_defines(self) -> dict[str, str]:
        catching = ["DISABLE_EXCEPTION_CATCHING=0"] if self.exceptions else []
        return super().cmake_defines() | {
            "CMAKE_TOOLCHAIN_FILE": str(self.root / "cmake/Modules/Platform/Emscripten.cmake"),
            # A check that links would compile a debug copy of every system library.
            "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
            "onnxruntime_BUILD_SHARED_LIB": "OFF",
            "onnxruntime_ENABLE_WEBASSEMBLY_SIMD": "ON",
            "onnxruntime_EMSCRIPTEN_SETTINGS": ";".join([*SETTINGS, *catching]),
        }

    def version(self) -> str:
        return f"Emscripten {self.root.name.partition('-')[2]}, {super().version()}"
