"""Everything that adds to a minimal build, at once, for another processor and without exceptions."""

from support.conversions import save
from support.custom import SOURCE, clipping_model
from support.real import RealProject
from support.training import classifier

TARGET = "linux-aarch64"


def test_an_extended_build_trains_and_runs_a_custom_operator_under_qemu(real_cache, tmp_path):
    save(clipping_model(), tmp_path / "clip.onnx")
    save(classifier(), tmp_path / "blobs.onnx")
    project = RealProject.create(
        tmp_path,
        real_cache,
        models={"clip": "clip.onnx", "blobs": {"path": "blobs.onnx", "training": {"loss": "cross_entropy"}}},
        custom_operators={"ops": {"source": str(SOURCE)}},
        targets=[TARGET],
        build={"kind": "extended", "exceptions": False},
    )
    project.run("verify")
    manifest = project.manifest(TARGET)
    assert (manifest.verification.status, manifest.verification.device) == ("passed", "qemu")
    assert {"extended", "custom_ops", "--enable_training_apis"} < set(manifest.runtime.flags)
    assert manifest.verification.models["blobs"].training.max_relative_error < 1e-4
