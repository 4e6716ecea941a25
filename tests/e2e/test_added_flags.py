"""A user's compiler and linker flags, as the real CMake combines them with a toolchain's."""

import json
import shlex

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.config.schema import Config
from ortsmith.config.targets import host_target
from ortsmith.runtime.defines import with_user_defines
from ortsmith.tools.platforms.registry import platform_of

# As the NDK's does.
TOOLCHAIN = """
string(APPEND CMAKE_CXX_FLAGS_INIT " -fstack-protector-strong")
string(APPEND CMAKE_SHARED_LINKER_FLAGS_INIT " -Wl,--build-id=sha1")
"""
PROJECT = """
cmake_minimum_required(VERSION 3.28)
project(onnxruntime CXX)
add_library(a SHARED a.cc)
"""


def test_flags_come_after_the_toolchains_and_replace_none(real_cache, tmp_path):
    toolchain = platform_of(host_target(), Config()).toolchain(Cache(root=real_cache))
    for name, text in {"toolchain.cmake": TOOLCHAIN, "CMakeLists.txt": PROJECT, "a.cc": ""}.items():
        (tmp_path / name).write_text(text)
    own = {name: value for name, value in toolchain.cmake_defines().items() if name != "CMAKE_SHARED_LINKER_FLAGS"}
    user = {"CMAKE_CXX_FLAGS": "-fstack-protector-all -DMINE", "CMAKE_SHARED_LINKER_FLAGS": "-Wl,-z,now"}
    defines = with_user_defines(own | {"CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}, user)
    command = [toolchain.build_tools / "cmake", "-GNinja", "-Bbuild", "--toolchain", tmp_path / "toolchain.cmake"]
    command += [f"-D{name}={value}" for name, value in defines.items()]
    processes.run(command, "Cannot configure", cwd=tmp_path, env=toolchain.environment())
    flags = shlex.split(json.loads((tmp_path / "build/compile_commands.json").read_text())[0]["command"])
    wanted = ["--no-default-config", "-fstack-protector-strong", "-fstack-protector-all", "-DMINE"]
    assert list(dict.fromkeys(flag for flag in flags if flag in wanted)) == wanted
    assert "-Wl,--build-id=sha1 -Wl,-z,now" in (tmp_path / "build/build.ninja").read_text()
