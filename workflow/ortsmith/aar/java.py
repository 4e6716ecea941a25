"""Compiling ONNX Runtime's Java classes and their JNI library, with neither Gradle nor the Android SDK."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith import processes, seals
from ortsmith.code_keys import code_key
from ortsmith.environments.conda import ensure_environment, environment_key
from ortsmith.keys import key_of
from ortsmith.runtime.order import Order

ENVIRONMENT = "jdk"
JNI_LIBRARY = "libonnxruntime4j_jni.so"
JAVA = "java/src/main"
INCLUDES = ("include", "include/onnxruntime/core/session", "orttraining/orttraining/training_api/include")
EXPORTS = "{ global: Java_*; JNI_OnLoad; local: *; };"
JNI_SYMBOLS = f"{JNI_LIBRARY}.debug"
# The runtime gets these from the NDK's CMake files, which this build does not go through.
HARDENING = ("-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-funwind-tables")
LINK = ("-shared", "-flto", "-fuse-ld=lld", "-nostdlib++", "-Wl,--build-id=sha1,--gc-sections,-z,relro,-z,now")
FIRST_API_WITH_ROSEGMENT = 30
"""Before it, Android cannot unwind a crash through a library whose code is not in the first segment."""


@dataclass(frozen=True)
class Classes:
    folder: Path
    jdk: Path

    @classmethod
    def compile(cls, order: Order) -> Self:
        jdk = ensure_environment(ENVIRONMENT, order.plan.cache) / "lib/jvm"
        key = key_of(order.plan.source.key, environment_key(ENVIRONMENT), code_key(__name__))
        classes = cls(order.plan.cache.objects / f"java-{key}", jdk)

        def fill(_: Path) -> None:
            root = order.sources.root / JAVA
            sources = sorted(path for part in ("java", "android") for path in (root / part).rglob("*.java"))
            # A later release would call buffer methods that older Android lacks.
            flags = ["--release", "8", "-encoding", "UTF-8", "-nowarn", "-g"]
            command: processes.Command = [
                jdk / "bin/javac",
                *flags,
                "-d",
                classes.compiled,
                "-h",
                classes.headers,
                *sources,
            ]
            processes.run(command, "Cannot compile ONNX Runtime's Java classes")

        seals.ensure_folder(classes.folder, fill)
        return classes

    @property
    def compiled(self) -> Path:
        return self.folder / "classes"

    @property
    def headers(self) -> Path:
        return self.folder / "headers"


def link_jni(order: Order, classes: Classes, library: Path, output: Path, symbols: Path) -> None:
    """Links against `library`, so that the result asks for exactly its symbol versions."""
    root, is_android = order.sources.root, order.planned.target.system == "android"
    includes = [Path(), classes.headers, *(root / folder for folder in INCLUDES)]
    if not is_android:  # the NDK has a jni.h of its own
        includes += [classes.jdk / "include", classes.jdk / "include/linux"]
    flags = [*order.toolchain.compiler, "-x", "c", "-std=c11", "-Os", "-flto", "-fPIC", "-w", "-DNDEBUG", *HARDENING]
    flags += [f"-I{folder}" for folder in includes]
    flags += [f"-DUSE_{provider.upper()}" for provider in order.requirement.features.providers]
    key = key_of(order.tools_key, flags, code_key(__name__))
    folder = order.plan.cache.objects / f"{order.planned.target.name}-jni-{key}"

    def fill(_: Path) -> None:
        (folder / "onnxruntime_config.h").write_text(f'#define ORT_VERSION "{order.plan.config.onnxruntime}"\n')
        (folder / "exports").write_text(EXPORTS)
        _run([*flags, "-c", *sorted((root / JAVA / "native").glob("*.c"))], order, folder)

    objects = sorted(seals.ensure_folder(folder, fill).glob("*.o"))
    link = [*LINK, f"-Wl,-soname,{JNI_LIBRARY},--version-script=exports,--undefined-version,--no-undefined,--as-needed"]
    if is_android and order.plan.config.android.api < FIRST_API_WITH_ROSEGMENT:
        link.append("-Wl,--no-rosegment")
    output, objcopy = output.resolve(), order.toolchain.tool("llvm-objcopy")
    _run([*order.toolchain.compiler, *link, *objects, library.resolve(), "-ldl", "-o", output], order, folder)
    _run([objcopy, "--only-keep-debug", output, symbols.resolve()], order, folder)
    _run([objcopy, "--strip-all", "--remove-section=.comment", output], order, folder)


def _run(command: processes.Command, order: Order, folder: Path) -> None:
    failure = f"{order.planned.target.name}: cannot build the JNI library"
    processes.run(command, failure, cwd=folder, env=order.environment)
