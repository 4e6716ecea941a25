"""Which verdict a target gets, and whether the run succeeds with it."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.config.verdicts import VARIABLE
from ortsmith.evaluation.devices.local import LocalDevice, QemuDevice
from ortsmith.evaluation.report.summary import Summary
from ortsmith.evaluation.verify import verdicts
from ortsmith.formats.shared import Shared
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline import proxy
from ortsmith.pipeline.stages import benchmark, fetch, report, verify
from ortsmith.plan.manifest import Verification
from ortsmith.plan.requirement import Features, Requirement, Requirements
from support.sensors import mock_sensors
from support.shipments import OUTPUTS, make_shipment

DOUBT = "output `y` never changes"
WRONG = {"y": OUTPUTS["y"] + 1}


@pytest.fixture
def shipment(tmp_path):
    return make_shipment(tmp_path)


@pytest.fixture
def builds(monkeypatch):
    """The requests for Linux builds. Each is given the target's mock runner, and runs through `env`."""
    requests = []

    def obtain(request, runtime, products):
        requests.append(request)
        runner = next(path for path in runtime.folder.parent.glob("*/runner") if path != runtime.runner)
        files.write_text(runtime.library, "a Linux library")
        shutil.copy(runner, runtime.runner)

    monkeypatch.setattr(proxy, "obtain_runtime", obtain)
    monkeypatch.setattr(proxy, "device_for", lambda target, plan: QemuDevice(["env"]))
    return requests


def android(folder, **config):
    return make_shipment(folder, target=TARGETS["android-arm64-v8a"], config=Config(**config))


def amend_verdicts(monkeypatch, only_emulated=False, **fields):
    real = verdicts.verify_model

    def amended(runner, *arguments, **options):
        verdict = real(runner, *arguments, **options)
        return verdict if only_emulated and not runner.device.emulated else verdict.model_copy(update=fields)

    monkeypatch.setattr(verdicts, "verify_model", amended)


def with_providers(shipment, *names):
    before, requirement = (
        shipment.job("ship").shipment.runtime,
        Requirement(operators="", features=Features(**dict.fromkeys(names, True))),
    )
    Requirements(targets={shipment.target: requirement}).write(shipment.results.requirements)
    before.folder.rename(shipment.job("ship").shipment.runtime.folder)
    shipment.ship()
    on_xnnpack(shipment, "true")
    return shipment


def on_xnnpack(shipment, script):
    shipment.install_runner(f'd={shipment.folder}; echo [] > profile_0.json; case "$*" in *XNNPACK*) {script};; esac')


def verified(shipment, **settings):
    verify.verify(shipment.configured(**settings).job("verify"))
    return shipment.manifest.verification


def refusal(shipment, **settings):
    with pytest.raises(OrtsmithError) as error:
        verified(shipment, **settings)
    return str(error.value)


def reports(shipment, monkeypatch, capsys):
    """The summary, and the text of the closing table and of each report."""
    mock_sensors(monkeypatch)
    benchmark.benchmark(shipment.job("benchmark"))
    report.report(shipment.job("report"))
    results = shipment.results
    texts = [capsys.readouterr().out, results.report.read_text().partition("<body>")[2], results.markdown.read_text()]
    return Summary.read(results.summary).targets[shipment.target], texts


def test_a_doubt_is_warned_of_and_shown_in_every_report(shipment, monkeypatch, caplog, capsys):
    amend_verdicts(monkeypatch, doubts=(DOUBT,))
    assert verified(shipment).status == "inconclusive"
    assert f"config.yaml:2: models.a: {DOUBT}." in caplog.messages
    target, texts = reports(shipment, monkeypatch, capsys)
    assert (target.status, target.models["m0"].doubts) == ("inconclusive", (DOUBT,))
    assert all(DOUBT in text and "inconclusive" in text and "passed" not in text for text in texts)


def test_a_verdict_below_the_lowest_fails_the_run_and_is_recorded(shipment, monkeypatch):
    amend_verdicts(monkeypatch, doubts=(DOUBT,))
    assert verified(shipment, lowest_verdict="inconclusive").status == "inconclusive"
    message = refusal(shipment, lowest_verdict="proxy")
    assert f"models.a: {DOUBT}" in message and "`lowest_verdict: inconclusive`" in message
    assert shipment.manifest.verification.status == "inconclusive"


def test_the_lowest_device_gives_the_verdict(shipment, monkeypatch):
    amend_verdicts(monkeypatch, only_emulated=True, doubts=(DOUBT,))
    monkeypatch.setattr(verify, "devices_for", lambda *_: map(nullcontext, [LocalDevice(), QemuDevice(["env"])]))
    verification = verified(shipment)
    assert [each.status for each in (verification, *verification.others)] == ["inconclusive", "passed"]


def test_an_unverified_format_counts(shipment, monkeypatch):
    unrun = {"a.whl": Verification(status="unverified", reason="no Python")}
    monkeypatch.setattr(Shared, "verify_here", lambda *_: unrun)
    assert verified(shipment).status == "passed"
    assert "/a.whl is `unverified`: no Python" in refusal(shipment, lowest_verdict="inconclusive")


@pytest.mark.parametrize("helps", [False, True])
def test_a_tolerance_is_advised_only_where_it_helps(shipment, monkeypatch, helps):
    amend_verdicts(monkeypatch, problems=("off",), tolerance_helps=helps)
    assert ("`tolerance`" in refusal(shipment)) == helps


def test_the_environment_gives_only_the_default(monkeypatch):
    monkeypatch.setenv(VARIABLE, "proxy")
    assert load_config([], {"app_version": "1"}).config.lowest_verdict == "proxy"
    assert load_config([], {"lowest_verdict": "unverified"}).config.lowest_verdict == "unverified"
    monkeypatch.setenv(VARIABLE, "failed")
    with pytest.raises(OrtsmithError, match=f"{VARIABLE}: lowest_verdict: expected"):
        load_config([], {"app_version": "1"})


@pytest.mark.parametrize(
    ("script", "problem"), [("cp $d/wrong 0.outputs; cp $d/record .; exit", "`y`"), ("kill -ABRT $$", "crashed")]
)
def test_a_provider_that_is_wrong_fails_the_run(shipment, script, problem):
    assert verified(with_providers(shipment, "xnnpack")).status == "passed"
    write_values(shipment.folder / "wrong", WRONG)
    on_xnnpack(shipment, script)
    message = refusal(shipment)
    assert "m0 fails with xnnpack on local" in message and problem in message
    assert shipment.manifest.verification.status == "failed"


def test_a_provider_that_is_unavailable_is_a_warning(shipment, caplog):
    texts = {"error_step": b"adding the provider", "error_text": b"no driver"}
    record = {name: np.frombuffer(text, np.uint8) for name, text in texts.items()} | {"error_code": np.array([1])}
    write_values(shipment.folder / "absent", record)
    on_xnnpack(with_providers(shipment, "xnnpack"), "cp $d/absent record; exit 1")
    assert verified(shipment, lowest_verdict="passed").status == "passed"
    assert "xnnpack is unverified on local" in caplog.text


def test_android_without_a_device_is_verified_by_proxy_and_not_timed(tmp_path, builds, monkeypatch, capsys):
    shipment = android(tmp_path)
    files.write_text(shipment.shipped.folder / "lib/libc++_shared.so", "for Android")
    shipment.ship()
    shipment.install_runner('grep -q Linux "$1" || exit 1; case "$*" in *--preload*) exit 1;; esac')
    verification = verified(shipment, lowest_verdict="proxy")
    assert (verification.status, verification.proxy) == ("proxy", "linux-aarch64")
    assert "is `proxy`: the Android library did not run" in refusal(shipment, lowest_verdict="passed")
    target, texts = reports(shipment, monkeypatch, capsys)
    assert (target.models["m0"].status, target.models["m0"].benchmark) == ("proxy", None)
    assert all("the Android library did not run" in text and "passed" not in text for text in texts)


def test_a_proxy_fails_on_wrong_outputs(tmp_path, builds):
    shipment = android(tmp_path)
    write_values(shipment.shipped.model("m0"), WRONG)
    shipment.ship()
    assert "failed for 1 of 1 models on qemu with a linux-aarch64 build" in refusal(shipment)


def test_a_proxy_with_doubts_is_inconclusive(tmp_path, builds, monkeypatch):
    amend_verdicts(monkeypatch, doubts=(DOUBT,))
    assert verified(android(tmp_path)).status == "inconclusive"


def test_what_only_android_has_stays_unverified_without_failing_a_proxy(tmp_path, builds):
    shipment = with_providers(android(tmp_path, build={"formats": ["shared", "static"]}), "xnnpack", "nnapi")
    verification = verified(shipment, lowest_verdict="proxy")
    assert builds[0].requirement.features.providers == ["xnnpack"]
    assert {name: each["m0"].unavailable for name, each in verification.providers.items()} == {
        "xnnpack": False,
        "nnapi": True,
    }
    assert (verification.status, list(verification.unverified_formats)) == ("proxy", ["lib/libonnxruntime.a"])


def test_a_proxy_that_cannot_be_had_leaves_the_target_unverified(tmp_path, builds, monkeypatch):
    def fail(*_):
        raise OrtsmithError(f"cannot compile {tmp_path}")

    shipment = android(tmp_path)
    monkeypatch.setattr(proxy, "obtain_runtime", fail)
    assert "is `unverified`" in refusal(shipment, lowest_verdict="proxy")
    assert str(tmp_path) not in shipment.shipped.manifest.read_text()
    monkeypatch.setattr(proxy, "device_for", lambda *_: "install qemu")
    assert "cannot stand in: install qemu" in verified(shipment).reason


def test_fetch_installs_the_proxys_toolchain_and_emulator(tmp_path, monkeypatch):
    asked = []
    for name in ("install", "model_file", "ensure_sources"):
        monkeypatch.setattr(fetch, name, lambda *_: None)
    for platform in ("android.Android", "linux.Linux"):
        for part in ("toolchain", "emulator"):

            def note(self, cache, part=part):
                asked.append((self.target.name, part))
                return "none"

            monkeypatch.setattr(f"ortsmith.tools.platforms.{platform}.{part}", note)
    fetch.fetch(android(tmp_path).job("fetch"))
    assert asked[2:] == [("linux-aarch64", "toolchain"), ("linux-aarch64", "emulator")]
