import io
import json
import zipfile
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.devices.android import AndroidSystem, read_state
from ortsmith.evaluation.devices.sensors import State
from ortsmith.evaluation.devices.system import System
from ortsmith.formats.aar.maven import METADATA, repository
from ortsmith.formats.aar.packing import make_aar
from ortsmith.formats.aar.prefab import prefab_entries
from ortsmith.pipeline.planning import make_plan
from ortsmith.tools.platforms.ndk import find_ndk
from ortsmith.tools.platforms.registry import platform_of
from support.ndk import forget_installed_ndks, mock_ndk

ARM64 = TARGETS["android-arm64-v8a"]


@pytest.fixture(autouse=True)
def no_ndk(monkeypatch, tmp_path):
    forget_installed_ndks(monkeypatch, tmp_path)


def key_with(**android):
    return platform_of(ARM64, Config(android=android)).key()


def test_without_an_ndk_planning_says_how_to_install_one():
    with pytest.raises(OrtsmithError, match=r"(?s)need the NDK.*sdkmanager.*ANDROID_NDK_HOME"):
        key_with()


def test_the_config_comes_before_the_variable_and_that_before_the_sdk(tmp_path, monkeypatch):
    for revision in ("26.3.1", "100.0.1", "27.0.2"):
        mock_ndk(tmp_path / "Android/Sdk/ndk" / revision, revision)
    assert find_ndk(None).revision == "100.0.1"
    monkeypatch.setenv("ANDROID_HOME", str(mock_ndk(tmp_path / "sdk/ndk/a", "28.0.1").parents[1]))
    assert find_ndk(None).revision == "28.0.1"
    monkeypatch.setenv("ANDROID_NDK_HOME", str(mock_ndk(tmp_path / "my ndk", "29.0.1-beta2")))
    assert find_ndk(None).revision == "29.0.1"
    assert find_ndk(tmp_path / "Android/Sdk/ndk/26.3.1").revision == "26.3.1"
    assert find_ndk(tmp_path / "sdk").revision == "28.0.1"


def test_a_named_ndk_that_is_unfit_is_never_passed_over(tmp_path, monkeypatch):
    mock_ndk(tmp_path / "Android/Sdk/ndk/27")
    for folder, message in (
        (tmp_path / "nowhere", "is not an Android NDK"),
        (mock_ndk(tmp_path / "old", "25.2.1"), "is NDK 25.2.1, and the oldest that works is 26"),
        (mock_ndk(tmp_path / "mac", host="darwin-x86_64"), "has no compiler for Linux"),
    ):
        monkeypatch.setenv("ANDROID_NDK_HOME", str(folder))
        with pytest.raises(OrtsmithError, match=f"ANDROID_NDK_HOME: .*{message}"):
            find_ndk(None)


def test_the_key_follows_the_ndk_and_its_settings_but_not_its_folder(tmp_path):
    one, copy, newer = mock_ndk(tmp_path / "a"), mock_ndk(tmp_path / "b"), mock_ndk(tmp_path / "c", "28.0.1")
    keys = [key_with(ndk=one), key_with(ndk=newer), key_with(ndk=one, api=26), key_with(ndk=one, libcxx="shared")]
    assert len(set(keys)) == 4
    assert key_with(ndk=copy) == keys[0]
    with pytest.raises(OrtsmithError, match=r"android.api: .* has no level 25 for arm64-v8a, but 21, 24, 26, 35"):
        key_with(ndk=one, api=25)


def test_an_aar_needs_an_android_target():
    with pytest.raises(OrtsmithError, match="`aar` needs one of these in `targets`: android-arm64-v8a"):
        make_plan(load_config([], {"models": {"m": PROJECT / "models/langid.onnx"}, "build": {"formats": "aar"}}))


def test_the_archive_has_what_gradle_reads_and_the_same_bytes_each_time(tmp_path):
    files.write_text(tmp_path / "classes/ai/onnxruntime/A.class", "class")
    content = make_aar(26, tmp_path / "classes", {"jni/x86/libonnxruntime.so": b"library"})
    aar = zipfile.ZipFile(io.BytesIO(content))
    manifest = ElementTree.fromstring(aar.read("AndroidManifest.xml"))
    assert (manifest.get("package"), list(manifest[0].attrib.values())) == ("ai.onnxruntime", ["26"])
    assert zipfile.ZipFile(io.BytesIO(aar.read("classes.jar"))).read("ai/onnxruntime/A.class") == b"class"
    assert aar.read("jni/x86/libonnxruntime.so") == b"library"
    assert b"-keep class ai.onnxruntime.**" in aar.read("proguard.txt")
    assert {entry.date_time[0] for entry in aar.infolist()} == {1980}


@pytest.mark.parametrize(("libcxx", "stl"), [("static", "none"), ("shared", "c++_shared")])
def test_prefab_describes_each_abis_library(tmp_path, libcxx, stl):
    for name in ("api.h", "libonnxruntime.so"):
        files.write_text(tmp_path / name, name)
    config = Config(android={"api": 26, "libcxx": libcxx})
    entries = prefab_entries(config, 27, [tmp_path / "api.h"], {"x86": tmp_path / "libonnxruntime.so"})
    module = "prefab/modules/onnxruntime"
    abi = {"abi": "x86", "api": 26, "ndk": 27, "stl": stl, "static": False}
    assert json.loads(entries[f"{module}/libs/android.x86/abi.json"]) == abi
    assert entries[f"{module}/libs/android.x86/libonnxruntime.so"] == b"libonnxruntime.so"
    assert {"prefab/prefab.json", f"{module}/module.json", f"{module}/include/api.h"} < entries.keys()


def test_the_maven_version_follows_the_archive():
    first, same, other = (repository("1.21.0", aar) for aar in (b"a", b"a", b"b"))
    assert first == same and first.keys() & other.keys() == {METADATA, f"{METADATA}.sha1"}


def state_after(said):
    return State.model_validate(read_state(SimpleNamespace(run=lambda *_: said)))


def test_the_state_comes_from_the_system_services():
    battery = "  USB powered: true\n  status: 2\n  present: true\n  level: 30\n  scale: 50\n  temperature: 312\n"
    calm = State(battery_percent=60, discharging=False, celsius=31.2, throttled=False, debugged=False)
    assert state_after(f"{battery}Thermal Status: 1\nTracerPid:\t0\n") == calm
    assert state_after(battery.replace("status: 2", "status: 3")).discharging
    assert state_after(f"{battery}Thermal Status: 2\n").throttled
    assert state_after(battery.replace("312", "460")).throttled
    assert state_after(f"{battery}TracerPid:\t0\nTracerPid:\t812\n").debugged
    assert state_after(f"{battery}    mDebugging=true\n").debugged
    assert state_after(battery.replace("present: true", "present: false")).battery_percent is None


@pytest.mark.parametrize(
    ("machine", "is_emulator", "emulated"),
    [("aarch64", False, False), ("aarch64", True, True), ("x86_64", False, True)],
)
def test_an_emulator_or_a_translated_abi_is_not_a_real_device(machine, is_emulator, emulated):
    android = AndroidSystem(api=34, abis=("arm64-v8a",), model="", build="", is_emulator=is_emulator)
    assert System(machine, "", "", (ARM64.name,), android).emulates(ARM64) == emulated
