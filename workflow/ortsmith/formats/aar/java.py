"""Compiling ONNX Runtime's Java classes and their JNI library, with neither Gradle nor the Android SDK."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.base import host, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.environments.conda import ensure_environment, environment_key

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


def find_jdk(cache: Cache) -> tuple[Path, str]:
    """Its folder, and what tells it from another. A Mac uses its own, such as Android Studio's."""
    if host.system() == "linux":
        return ensure_environment(ENVIRONMENT, cache) / "lib/jvm", environment_key(ENVIRONMENT)
    javac = Path(home, "bin/javac") if (home := os.environ.get("JAVA_HOME")) else host.own_tool("javac")
    missing = f"build.formats: `aar` needs a JDK, and {javac} does not run. Set JAVA_HOME"
    return javac.parents[1], processes.run([javac, "-version"], missing)


@dataclass(frozen=True)
class Classes:
    folder: Path
    jdk: Path

    @classmethod
    def compile(cls, request: BuildRequest) -> Self:
        jdk, version = find_jdk(request.plan.cache)
        key = key_of(request.plan.source.key, version, code_key(__name__))
        classes = cls(request.plan.cache.objects / f"java-{key}", jdk)

        def fill(_: Path) -> None:
            root = request.sources.root / JAVA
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


def link_jni(request: BuildRequest, classes: Classes, library: Path, output: Path, symbols: Path) -> None:
    """Links against `library`, so that the result asks for exactly its symbol versions."""
    root, is_android = request.sources.root, request.planned.target.system == "android"
    includes = [Path(), classes.headers, *(root / folder for folder in INCLUDES)]
    if not is_android:  # the NDK has a jni.h of its own
        includes += [classes.jdk / "include", classes.jdk / "include/linux"]
    flags = [*request.toolchain.compiler, "-x", "c", "-std=c11", "-Os", "-flto", "-fPIC", "-w", "-DNDEBUG", *HARDENING]
    flags += [f"-I{folder}" for folder in includes]
    flags += [f"-DUSE_{provider.upper()}" for provider in request.requirement.features.providers]
    key = key_of(request.tools_key, flags, code_key(__name__))
    folder = request.plan.cache.objects / f"{request.planned.target.name}-jni-{key}"

    def fill(_: Path) -> None:
        (folder / "onnxruntime_config.h").write_text(f'#define ORT_VERSION "{request.plan.config.onnxruntime}"\n')
        (folder / "exports").write_text(EXPORTS)
        _run([*flags, "-c", *sorted((root / JAVA / "native").glob("*.c"))], request, folder)

    objects = sorted(seals.ensure_folder(folder, fill).glob("*.o"))
    link = [*LINK, f"-Wl,-soname,{JNI_LIBRARY},--version-script=exports,--undefined-version,--no-undefined,--as-needed"]
    if is_android and request.plan.config.android.api < FIRST_API_WITH_ROSEGMENT:
        link.append("-Wl,--no-rosegment")
    output, objcopy = output.resolve(), request.toolchain.tool("llvm-objcopy")
    _run([*request.toolchain.compiler, *link, *objects, library.resolve(), "-ldl", "-o", output], request, folder)
    _run([objcopy, "--only-keep-debug", output, symbols.resolve()], request, folder)
    _run([objcopy, "--strip-all", "--remove-section=.comment", output], request, folder)


def _run(command: processes.Command, request: BuildRequest, folder: Path) -> None:
    failure = f"{request.planned.target.name}: cannot build the JNI library"
    processes.run(command, failure, cwd=folder, env=request.environment)
