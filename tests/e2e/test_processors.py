"""MLAS picks kernels by processor. Each choice must find its code in the library."""

import pytest

from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.verify.verdicts import verify_on
from ortsmith.tools.platforms.registry import platform_of


def problems_on(project, target, prefix, monkeypatch):
    monkeypatch.chdir(project.path)
    verification = verify_on(QemuDevice(prefix), project.plan, target, threads=2)
    assert {"float", "double", "half", "int8"} < verification.models.keys()
    return {name: verdict.problems for name, verdict in verification.models.items() if verdict.problems}


@pytest.mark.parametrize("cpu", ["Nehalem", "SandyBridge", "Haswell"], ids=["no AVX", "AVX", "AVX2"])
def test_x86(both_targets, qemu_x86, cpu, monkeypatch):
    assert problems_on(both_targets, "linux-x86_64", [str(qemu_x86), "-cpu", cpu], monkeypatch) == {}


@pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a76", "max"])
def test_arm(both_targets, cpu, monkeypatch):
    emulator = platform_of(TARGETS["linux-aarch64"], both_targets.plan.config).emulator(both_targets.plan.cache)
    assert problems_on(both_targets, "linux-aarch64", emulator.command(cpu), monkeypatch) == {}
