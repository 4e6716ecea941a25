"""ortsmith's kernels against the stock wheel, on every kind of vector."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from ortsmith.config.optimize import Lossy
from ortsmith.config.targets import TARGETS
from ortsmith.evaluation.devices.local import QemuDevice
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import RunError, Scenario
from ortsmith.models.cases.runs import Wheel
from ortsmith.models.cases.values import write_values
from ortsmith.models.fused.fuse import write_fused
from ortsmith.models.graph.onnx_file import DISABLED
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.ort.ort_file import read_ort_file
from ortsmith.pipeline.requirements import Need
from ortsmith.pipeline.tuning.probe import Probe
from ortsmith.plan.operators.required import OWN, OWN_OPERATORS, union
from ortsmith.runtime.build import build_runtime
from ortsmith.runtime.fast import flags
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.platforms.registry import platform_of
from support.conversions import BOTH, save
from support.odd_graphs import odd_graphs

SEEDS = int(os.environ.get("ORTSMITH_TEST_SEEDS", 8))
EMULATED_SEEDS = SEEDS // 2
X86, ARM = BOTH
UNFOLDED = {DISABLED: "ConstantFolding"}


@dataclass
class Case:
    ort: Path
    inputs: dict
    expected: dict
    kinds: dict
    limit: float


def case_of(seed, folder):
    """Every second one has the step `int16`."""
    graphs, path = odd_graphs(seed), folder / f"{seed}.onnx"
    save(graphs.model(), path)
    open_session(path, "all", portable := path.with_suffix(".portable.ort"), UNFOLDED if seed % 3 else {})
    assert write_fused(portable, path.with_suffix(".ort"), Lossy() if seed % 2 else None)
    write_values(path.with_suffix(".inputs"), graphs.inputs)
    return Case(
        path.with_suffix(".ort"),
        graphs.inputs,
        Wheel(path).run(graphs.inputs),
        graphs.outputs,
        1e-2 if seed % 2 else 1e-4,
    )


def differences(runner, cases, threads=1):
    found = []
    for case in cases:
        options = SessionOptions(threads=threads, cpu_arena=False, memory_pattern=False)
        with runner.run(Scenario(case.ort, [case.ort.with_suffix(".inputs")], options=options)) as recording:
            for name, actual in recording.outputs(0).items():
                expected = case.expected[name]
                limit = case.limit * max(1, np.abs(expected).max())
                if actual.shape != expected.shape or not np.abs(actual - expected).max() <= limit:
                    found.append(f"{case.kinds[name]}: {name} of {case.ort.name}")
    return found


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    return [case_of(seed, folder) for seed in range(SEEDS)]


@pytest.fixture(scope="module")
def probes(default_project, cases, tmp_path_factory):
    """With the default build's features, and so its objects."""
    needs = [Need("", read_ort_file(case.ort).required, ("maps",)) for case in cases]
    scratch = tmp_path_factory.mktemp("probes")
    return {name: Probe.build(default_project.plan, TARGETS[name], needs, scratch, 2) for name in BOTH}


def test_the_cases_reach_every_kernel(cases):
    required = union(read_ort_file(case.ort).required for case in cases[:EMULATED_SEEDS])
    assert {operator.name for operator in required if operator.domain == OWN} == set(OWN_OPERATORS)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_on_this_processor(probes, cases, threads):
    assert differences(probes[X86].on_this_machine(), cases, threads) == []


@pytest.mark.parametrize("cpu", ["Nehalem", "Haswell"], ids=["no AVX", "AVX2"])
def test_on_emulated_x86(probes, cases, qemu_x86, cpu):
    runner = replace(probes[X86].on_this_machine(), device=QemuDevice([str(qemu_x86), "-cpu", cpu]))
    assert differences(runner, cases[:EMULATED_SEEDS]) == []


def test_on_emulated_arm64(probes, cases):
    plan = probes[ARM].shipment.plan
    device = QemuDevice(platform_of(TARGETS[ARM], plan.config).emulator(plan.cache).command("cortex-a53"))
    assert differences(replace(probes[ARM].on_this_machine(), device=device), cases[:EMULATED_SEEDS]) == []


def test_sixteen_lanes_on_pairs_of_registers(probes, cases, tmp_path, monkeypatch):
    monkeypatch.setattr(flags, "MACHINE_CODE", (*flags.MACHINE_CODE, "-DORTSMITH_PAIRED_REGISTERS"))
    probe = replace(probes[X86], folder=replace(probes[X86].folder, folder=tmp_path / "paired"))
    build_runtime(BuildRequest.of(probe.shipment), probe.folder)
    assert probe.folder.library.read_bytes() != probes[X86].folder.library.read_bytes()
    assert differences(probe.on_this_machine(), cases, threads=2) == []


def test_inputs_that_do_not_fit_are_an_error(probes, cases, tmp_path):
    case, runner = cases[0], probes[X86].on_this_machine()
    longer = {name: np.concatenate([x, x], -1) if x.ndim > 2 else x for name, x in case.inputs.items()}
    write_values(tmp_path / "inputs", longer)
    with pytest.raises(RunError, match="do not fit"), runner.run(Scenario(case.ort, [tmp_path / "inputs"])):
        pass
