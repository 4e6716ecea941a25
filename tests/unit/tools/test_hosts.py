"""Which system builds which target, and what each refusal says."""

import platform

import pytest

from ortsmith.base import host
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS, proxy_target, resolve_target
from ortsmith.formats.aar.java import find_jdk
from ortsmith.formats.wheel import format as wheel
from ortsmith.pipeline.planning import make_plan
from ortsmith.tools.platforms.registry import platform_of
from support.hosts import Host
from support.ndk import forget_installed_ndks, mock_ndk


def key_of(target, **settings):
    return platform_of(resolve_target(target), Config(**settings)).key()


@pytest.mark.parametrize(
    ("system", "machine", "target"),
    [("Darwin", "arm64", "macos-arm64"), ("Windows", "AMD64", "windows-x86_64"), ("Windows", "ARM64", "windows-arm64")],
)
def test_host_is_the_machines_own_target(monkeypatch, system, machine, target):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert resolve_target("host") == TARGETS[target]
    for other in ("linux-x86_64", "wasm32"):
        with pytest.raises(OrtsmithError, match=f"{other} builds only on Linux, and this is (macOS|Windows)"):
            resolve_target(other)


@pytest.mark.parametrize(
    ("target", "system"), [("windows-arm64", "Windows"), ("macos-arm64", "macOS"), ("ios-arm64", "macOS")]
)
def test_linux_refuses_the_vendors_targets(target, system):
    with pytest.raises(OrtsmithError, match=f"targets: {target} builds only on {system}, and this is Linux"):
        resolve_target(target)


def test_the_key_follows_xcode_and_the_oldest_system(monkeypatch, tmp_path):
    mac = Host(monkeypatch, tmp_path, "macos", "aarch64")
    before = key_of("ios-arm64")
    assert key_of("ios-arm64", apple={"macos": "14"}) == before != key_of("ios-arm64", apple={"ios": "17.0"})
    mac.tool("xcrun", "echo 26.0")
    assert key_of("ios-arm64") != before
    mac.tool("xcrun", "exit 1")
    with pytest.raises(OrtsmithError, match="ios-arm64 needs Xcode's iphoneos SDK"):
        key_of("ios-arm64")


def test_a_mac_builds_for_android_with_its_own_tools_and_windows_does_not(monkeypatch, tmp_path):
    forget_installed_ndks(monkeypatch, tmp_path)
    ndk = mock_ndk(tmp_path / "Library/Android/sdk/ndk/27", host="darwin-x86_64")
    mac = Host(monkeypatch, tmp_path / "tools", "macos", "aarch64")
    with pytest.raises(OrtsmithError, match="needs Ninja beside CMake"):
        key_of("android-arm64-v8a")
    mac.tool("ninja")
    before = key_of("android-arm64-v8a")
    mac.tool("cmake", "echo cmake version 4.1")
    assert key_of("android-arm64-v8a") != before

    target, cache = resolve_target("android-arm64-v8a"), Cache(root=tmp_path / "cache")
    toolchain = platform_of(target, Config()).toolchain(cache)
    assert toolchain.compiler[0] == str(ndk / "toolchains/llvm/prebuilt/darwin-x86_64/bin/clang++")
    assert toolchain.cmake_defines()["CMAKE_MAKE_PROGRAM"] == str(mac.folder / "ninja")
    mac.tool("jdk/bin/javac", "echo javac 21")
    monkeypatch.setenv("JAVA_HOME", str(mac.folder / "jdk"))
    assert find_jdk(cache) == (mac.folder / "jdk", "javac 21\n")
    assert proxy_target(target) is None and not cache.envs.exists()

    Host(monkeypatch, tmp_path / "tools", "windows", "x86_64")
    with pytest.raises(OrtsmithError, match="builds only on Linux and macOS, and this is Windows"):
        resolve_target(target.name)


def test_windows_names_the_missing_compiler(monkeypatch, tmp_path):
    Host(monkeypatch, tmp_path, "windows", "aarch64").tool("Microsoft Visual Studio/Installer/vswhere.exe")
    with pytest.raises(OrtsmithError, match=r"needs Visual Studio 2022.*Tools\.ARM64"):
        key_of("windows-arm64")
    with pytest.raises(OrtsmithError, match="windows-x86_64 only on an x86-64 machine"):
        key_of("windows-x86_64")


def test_windows_gets_its_own_quotes(monkeypatch):
    monkeypatch.setattr(host, "system", lambda: "windows")
    assert host.command_line([r"C:\My Python\python.exe", r"a\b.json"]) == r'"C:\My Python\python.exe" a\b.json'


@pytest.mark.parametrize(
    ("machine", "python", "model", "settings", "message"),
    [
        ("aarch64", "3.11", {"training": {"loss": "mse"}}, {}, r"models\.m\.training: .* only for x86-64 Linux"),
        ("aarch64", "3.11", {}, {"targets": "wasm32"}, "builds only on x86-64 Linux"),
        ("x86_64", "3.14", {}, {"build": {"formats": "wheel"}}, "Set `build.python_versions`"),
    ],
)
def test_what_a_host_cannot_do_is_refused_in_planning(monkeypatch, machine, python, model, settings, message):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(wheel, "OWN_PYTHON", python)
    with pytest.raises(OrtsmithError, match=message):
        make_plan(load_config([], {"models": {"m": {"path": PROJECT / "models/langid.onnx", **model}}, **settings}))


def test_a_host_without_glibc_is_refused_in_planning(monkeypatch):
    monkeypatch.setattr(platform, "libc_ver", lambda: ("musl", "1.2"))
    with pytest.raises(OrtsmithError, match=r"needs glibc 2\.28"):
        make_plan(load_config([], {"models": {"m": PROJECT / "models/langid.onnx"}}))
