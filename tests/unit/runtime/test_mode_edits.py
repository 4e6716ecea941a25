"""tests/slow/test_mode_builds.py compiles and runs what these edits give."""

import pytest

from ortsmith.base import files
from ortsmith.plan.operators.modes import MODES
from ortsmith.plan.operators.required import Operator, RequiredOperators
from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime.edits.edit import apply_edits
from ortsmith.runtime.edits.kernel_types import UNUSED_TYPES
from ortsmith.runtime.edits.modes import UNUSED_MODES
from ortsmith.runtime.edits.registrations import drop_implied_types

EDITS = (*UNUSED_MODES, *UNUSED_TYPES)
OPERATORS = frozenset(Operator(domain, 13, name) for mode in MODES for domain, name in mode.operators)


def requirement(text):
    return Requirement(operators=text, features=Features())


def outcomes(folder, unused):
    for edit in EDITS:
        files.write_text(folder / edit.file, "// rewritten\n")
    return apply_edits(EDITS, folder, requirement(RequiredOperators(OPERATORS, unused=frozenset(unused)).text)).outcomes


def test_a_text_that_does_not_fit_is_left_alone(tmp_path):
    found = outcomes(tmp_path, MODES)
    assert len(found) == len(EDITS) and all(outcome.startswith("skipped") for outcome in found.values())


def test_nothing_is_cut_if_every_mode_is_needed(tmp_path):
    assert list(outcomes(tmp_path, ())) == ["compile only the kept types of Min and Max"]


@pytest.mark.parametrize(("comment", "is_kept"), [("", True), ("# without modes: unlisted_types", False)])
def test_a_hand_written_config_keeps_the_types_that_upstream_always_does(comment, is_kept):
    entry = (
        "  BuildKernelCreateInfo<ONNX_OPERATOR_TYPED_KERNEL_CLASS_NAME(kCpuExecutionProvider, kOnnxDomain, 21,\n"
        " int8_t, DequantizeLinear)>,"
    )
    config = f'ai.onnx;21;DequantizeLinear{{"inputs": {{"0": ["uint8_t"]}}}}\n{comment}'
    assert (entry in drop_implied_types(entry, requirement(config))) == is_kept
