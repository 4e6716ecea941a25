import pytest

from ortsmith.base import files
from ortsmith.base.errors import OrtsmithError
from ortsmith.plan.requirement import Features, Requirement
from ortsmith.runtime.edits import fixes
from ortsmith.runtime.edits.edit import apply_edits
from ortsmith.runtime.edits.headers import PER_SOURCE_TYPES
from ortsmith.runtime.edits.registrations import drop_implied_types, keep_required
from ortsmith.runtime.edits.registry import EDITS, FIXES

REGISTRATION = (
    "  BuildKernelCreateInfo<ONNX_OPERATOR_TYPED_KERNEL_CLASS_NAME(kCpuExecutionProvider, kOnnxDomain, 14,\n {}, {})>,"
)


def needing(operators="", **features):
    return Requirement(operators=operators, features=Features(**features))


@pytest.fixture
def rewritten(tmp_path):
    """A tree in which no text is as expected."""
    for edit in EDITS:
        files.write_text(tmp_path / edit.file, "// rewritten\n")
    return tmp_path


def test_each_edit_is_reported_and_the_tree_is_left_alone(rewritten):
    (rewritten / PER_SOURCE_TYPES.file).write_text(pristine := "// @@insertion_point_begin(allowed_types)@@\n")
    edited = apply_edits(EDITS, rewritten, needing())
    assert edited.texts.keys() == {PER_SOURCE_TYPES.file}
    assert edited.outcomes.pop(PER_SOURCE_TYPES.purpose) == "applied"
    concerned = {edit.purpose for edit in EDITS if edit.concerns("// rewritten\n", needing())}
    assert edited.outcomes.keys() == concerned - {PER_SOURCE_TYPES.purpose}
    assert all(outcome.startswith("skipped: ") for outcome in edited.outcomes.values())
    assert (rewritten / PER_SOURCE_TYPES.file).read_text() == pristine


@pytest.mark.parametrize(("provider", "file"), [("xnnpack", "graph_partitioner"), ("nnapi", "selector_action")])
def test_a_fix_that_does_not_fit_refuses_the_build(rewritten, provider, file):
    with pytest.raises(OrtsmithError, match=f"needs a fix .*{file}.* is not as that expects"):
        apply_edits(FIXES, rewritten, needing(**{provider: True}))


def test_a_line_that_clang_rejects_is_fixed(rewritten):
    (rewritten / fixes.PAUSE.file).write_text("__builtin_ia32_tpause(0x0, __rdtsc() + cycles);")
    assert apply_edits(FIXES, rewritten, needing()).texts == {fixes.PAUSE.file: "_tpause(0x0, __rdtsc() + cycles);"}


GEMM_FIXES = (fixes.XNNPACK_GEMM_FORMS, fixes.XNNPACK_GEMM_ROWS, fixes.XNNPACK_MATMUL_ROWS)


def test_a_tree_without_xnnpacks_faults_needs_no_fix_for_them(rewritten):
    assert apply_edits(GEMM_FIXES, rewritten, needing(xnnpack=True)).outcomes == {}


def test_a_gemm_with_static_rows_that_cannot_be_fixed_refuses_only_builds_with_xnnpack(rewritten):
    (rewritten / fixes.XNNPACK_GEMM_ROWS.file).write_text("auto Y = context->Output(0, {M_, N_});")
    assert apply_edits(GEMM_FIXES, rewritten, needing()).outcomes == {}
    with pytest.raises(OrtsmithError, match="needs a fix to give XNNPACK's Gemm every row"):
        apply_edits([fixes.XNNPACK_GEMM_ROWS], rewritten, needing(xnnpack=True))


def test_only_unlisted_integer_kernels_are_dropped():
    kernels = [(element, name) for element in ("int32_t", "int64_t") for name in ("Add", "Mul", "Gather")]
    required = needing('ai.onnx;14;Add{"inputs": {"0": ["float", "int64_t"]}},Mul')
    kept = drop_implied_types("\n".join(REGISTRATION.format(*each) for each in kernels), required)
    assert [each for each in kernels if REGISTRATION.format(*each) not in kept] == [("int32_t", "Add")]


def test_xnnpack_keeps_the_kernels_that_a_node_could_become():
    table = "".join(f"  KERNEL_CREATE_INFO(1, {name}, kD),\n" for name in ("Conv", "QLinearConv", "MaxPool", "Gemm"))

    def kept(operators):
        return [line.split(", ")[1] for line in keep_required(table, needing(operators)).split("\n") if line]

    assert kept("ai.onnx;11;Conv,Relu\ncom.microsoft;1;FusedGemm") == ["Conv", "Gemm"]
    assert kept("ai.onnx;13;Conv,DequantizeLinear") == ["Conv", "QLinearConv"]
