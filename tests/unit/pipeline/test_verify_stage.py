import dataclasses

import numpy as np
import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.config.models import ConvertSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.config.tolerance import Tolerance
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.verify.verdicts import verify_on
from ortsmith.models.cases.values import write_values
from ortsmith.pipeline.stages import verify
from support.shipments import OUTPUTS, make_shipment

WRONG = {"y": np.array([[0.25, 0.5]], np.float32)}


@pytest.fixture
def shipment(tmp_path):
    return make_shipment(tmp_path / "my project", ["a", "b"])


def reshipped(shipment, slug, outputs):
    write_values(shipment.shipped.model(slug), outputs)
    shipment.ship()


def models_run(shipment):
    verify.verify(shipment.job("verify"))
    return {call[0] for call in shipment.take_calls()}


def failure(shipment):
    with pytest.raises(OrtsmithError) as error:
        verify.verify(shipment.job("verify"))
    assert shipment.manifest.verification.status == "failed"
    assert str(shipment.folder) not in shipment.shipped.manifest.read_text()
    return str(error.value)


def test_a_new_manifest_lists_the_files_and_claims_nothing(shipment):
    manifest = shipment.manifest
    assert manifest.verification.status == "not run"
    assert list(manifest.files) == ["lib/libonnxruntime.so", "models/m0.ort", "models/m1.ort"]
    assert manifest.files["lib/libonnxruntime.so"] == file_digest(shipment.shipped.library)


def test_each_model_is_loaded_by_path_and_from_memory(shipment):
    verify.verify(shipment.job("verify"))
    assert [call[:2] for call in shipment.take_calls()] == [
        [model, loading] for model in ("m0.ort", "m1.ort") for loading in ("memory", "path")
    ]
    assert shipment.manifest.verification.status == "passed"


def test_a_large_model_is_not_copied_when_loaded_from_memory(shipment, monkeypatch):
    monkeypatch.setattr("ortsmith.evaluation.runner.runner.UNCOPIED_BYTES", 0)
    verify.verify(shipment.job("verify"))
    uncopied = {call[1] for call in shipment.take_calls() if call[-1] == "--config"}
    assert uncopied == {"memory"}


def test_a_mismatch_fails_every_time_and_withdraws_the_earlier_pass(shipment):
    job = shipment.job("verify")
    verify.verify(job)
    files.write_text(job.done, "")
    reshipped(shipment, "m1", WRONG)
    for _ in range(2):
        assert "models.b: output `y`, case 0: 1 of 2 elements are off, the worst by 0.25" in failure(shipment)
    assert not job.done.exists()
    assert [verdict.status for verdict in shipment.manifest.verification.models.values()] == ["passed", "failed"]
    assert shipment.manifest.files["models/m1.ort"] == file_digest(shipment.shipped.model("m1"))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('echo "no kernel in $2" >&2; kill -ABRT $$', "crashed (Aborted): no kernel in m0.ort"),
        ("exit 0", "left no record"),
        ("trap 'exit 3' EXIT", "exited with status 3"),
        ('[ "$3" = memory ] && exit 1', "from memory only"),
        ("trap 'echo cut > 0.outputs' EXIT", "0.outputs: cannot read it"),
        ("trap 'rm 0.outputs' EXIT", "0.outputs: cannot read it"),
        ("trap 'echo cut > record' EXIT", "record: cannot read it"),
    ],
)
def test_a_runner_that_does_not_finish_cleanly_is_a_failure(shipment, script, message):
    shipment.install_runner(script)
    assert message in failure(shipment)


def test_a_file_edited_while_it_is_verified_gets_no_verdict(shipment):
    shipment.install_runner('echo edited >> "$1"')
    with pytest.raises(OrtsmithError, match="changed during the run"):
        verify.verify(shipment.job("verify"))
    assert shipment.manifest.verification.status == "not run"


def test_only_what_changed_is_run_again(shipment):
    assert models_run(shipment) == {"m0.ort", "m1.ort"}
    first = shipment.manifest
    assert models_run(shipment) == set()
    assert shipment.manifest == first

    reshipped(shipment, "m1", {"y": OUTPUTS["y"] + 1e-6})
    assert models_run(shipment) == {"m1.ort"}
    write_values(shipment.results.conversion(shipment.plan.models["m0"]).inputs(0), {"x": np.ones(1)})
    assert models_run(shipment) == {"m0.ort"}
    shipment.shipped.library.write_text("another library")
    shipment.ship()
    assert models_run(shipment) == {"m0.ort", "m1.ort"}
    shipment.install_runner("# another runner")
    assert models_run(shipment) == {"m0.ort", "m1.ort"}


def test_a_pass_holds_only_for_its_tolerance(shipment):
    reshipped(shipment, "m0", WRONG)
    model = shipment.plan.models["m0"]
    loose = model.model_copy(update={"settings": model.settings.model_copy(update={"tolerance": Tolerance(atol=0.3)})})
    plan = shipment.plan.model_copy(update={"models": {"m0": loose}})
    verify.verify(dataclasses.replace(shipment, plan=plan).job("verify"))
    assert "models.a" in failure(shipment)


def test_a_pass_holds_only_for_its_device(shipment):
    models_run(shipment)
    verification = verify_on(QemuDevice(["false"]), shipment.plan, shipment.target)
    assert (verification.status, verification.emulated) == ("failed", True)
    assert shipment.manifest.verification.status == "passed"


def test_a_target_that_nothing_can_run_is_unverified(tmp_path):
    shipment = make_shipment(tmp_path, target=TARGETS["android-x86"])
    assert models_run(shipment) == set()
    verification = shipment.manifest.verification
    assert verification.status == "unverified"
    assert "attach a device" in verification.reason


@pytest.mark.parametrize(
    ("version", "style", "needed"),
    [("1.30.0", "Runtime", True), ("1.30.0", "Fixed", False), ("1.9.0", "Runtime", False)],
)
def test_saved_optimizations_are_switched_on_where_they_need_to_be(tmp_path, version, style, needed):
    shipment = make_shipment(tmp_path, config=Config(onnxruntime=version, convert=ConvertSettings(style=style)))
    verify.verify(shipment.job("verify"))
    assert ("--config" in shipment.take_calls()[0]) == needed
    assert ("session.enable_saved_runtime_optimizations" in shipment.manifest.session_config) == needed
