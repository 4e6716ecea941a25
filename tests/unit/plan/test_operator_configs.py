"""The config format: what is read, what is refused, and that ONNX Runtime's own parser agrees."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ortsmith.base.errors import OrtsmithError
from ortsmith.models.checks.coverage import missing_operators
from ortsmith.models.checks.handwritten import load_handwritten
from ortsmith.models.ort.kernels import tracked_arguments, type_usage
from ortsmith.plan.operators import parse
from ortsmith.plan.operators.element_types import REDUCIBLE
from ortsmith.plan.operators.implied_types import with_implied_types
from ortsmith.plan.operators.required import Operator, RequiredOperators, TypeUse, union

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
TYPES = ("float", "double", "int8_t", "int64_t", "std::string")
NAMES = [("ai.onnx", name) for name in ("Abs", "Cast", "Gather", "OneHot", "Reshape", "Softmax", "Transpose", "Where")]
NAMES += [("com.microsoft", "QLinearAdd"), ("ai.onnx.ml", "ZipMap")]
CLEAN = 'ai.onnx;13;Add{"inputs": {"0": ["float"]}},Mul\nai.onnx;14;Relu\n'


def read(text):
    return parse.parse_operators(text, "ops.config")


def typed(name, *types):
    return name + json.dumps({"inputs": {"0": types}})


def handwritten(tmp_path, text, families=("x86",)):
    (tmp_path / "ops.config").write_text(text)
    return load_handwritten(tmp_path / "ops.config", families)


@st.composite
def operator_sets(draw):
    operators, uses = set(), set()
    for domain, name in draw(st.lists(st.sampled_from(NAMES), max_size=5, unique=True)):
        operators.update(Operator(domain, opset, name) for opset in draw(st.sets(st.integers(11, 14), min_size=1)))
        for argument in sorted(tracked_arguments().get((domain, name), ())):
            one = st.tuples(*[st.sampled_from(TYPES)] * (3 if argument.side == "custom" else 1))
            uses.update(TypeUse(argument, types) for types in draw(st.sets(one, max_size=3)))
    return RequiredOperators(frozenset(operators), frozenset(uses))


@seeded
@given(operator_sets(), operator_sets(), operator_sets())
def test_union_is_a_join_and_survives_its_text(a, b, c):
    assert a | b == b | a
    assert (a | b) | c == a | (b | c)
    assert a | a == a == a | RequiredOperators()
    assert read(a.text) == a
    assert read(a.text + b.text) == a | b
    assert not list(missing_operators(a, a | b))


@seeded
@given(a=operator_sets(), b=operator_sets())
def test_upstream_reads_our_text_as_we_do(tmp_path_factory, a, b):
    from onnxruntime.tools.reduced_build_config_parser import parse_config

    ours = a | b
    path = tmp_path_factory.getbasetemp() / "union.config"
    path.write_text(ours.text)
    theirs, type_filter = parse_config(str(path), enable_type_reduction=True)
    assert {(d, opset, n) for d, opsets in theirs.items() for opset, names in opsets.items() for n in names} == set(
        ours
    )
    expected = set()
    for argument in ours.limited:
        types = sorted(use.types for use in ours.types if use.argument == argument)
        if argument.side == "custom":
            for triple in [*types, ("bool",) * 3]:
                registration = "_".join(triple).replace("std::", "")
                assert type_filter.is_typed_registration_needed("ai.onnx", "OneHot", registration) == (triple in types)
        else:
            side = argument.side.removesuffix("s").title()
            expected.add(f"{argument.name}, {side}, {argument.position}, {', '.join(name for (name,) in types)});")
    assert {entry.partition(", ")[2] for entry in (type_filter.get_cpp_entries() if type_filter else ())} == expected


@settings(seeded, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text(';,{}[]":#! \n0Aé\0', max_size=3))))
def test_damaged_text_is_refused_or_round_trips(edits):
    text = CLEAN
    for start, length, insertion in edits[:3]:
        text = text[:start] + insertion + text[start + length :]
    try:
        result = read(text)
    except OrtsmithError as error:
        assert str(error).startswith("ops.config:")
    else:
        assert read(result.text) == result


def test_types_unite_across_opsets():
    joined = read(f"ai.onnx;11;{typed('ReduceProd', 'int32_t')}\nai.onnx;18;{typed('ReduceProd', 'int64_t')}")
    both = typed("ReduceProd", "int32_t", "int64_t")
    assert joined.text == f"ai.onnx;11;{both}\nai.onnx;18;{both}\n"


@pytest.mark.parametrize("names", [("Add", typed("Add", "float")), (typed("Add", "float"), "Add")])
def test_a_bare_operator_needs_all_types(names):
    assert read("ai.onnx;13;{}\nai.onnx;14;{}".format(*names)).text == "ai.onnx;13;Add\nai.onnx;14;Add\n"


def test_opsets_of_one_line_stay_apart():
    assert read("ai.onnx;11,12;Add\nai.onnx;11;Mul").text == "ai.onnx;11;Add,Mul\nai.onnx;12;Add\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.replace(";", " ;\t").replace(",", " , ").replace("Add", "Add "),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace("\n", "  # needed; really, {it is}\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ";\n"),
        CLEAN.strip(),
        CLEAN + "!no_ops_specified_means_all_ops_are_required\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, saved):
    (tmp_path / "c").write_bytes(saved.encode())
    assert parse.read_operators(tmp_path / "c").text == CLEAN


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"ai.onnx;14;{typed('Add', 'float32')}", "unknown type `float32`. Did you mean `float`"),
        (f"ai.onnx;14;{typed('Add', 'int64')}", "Did you mean `int64_t`"),
        ("ai.onnx;11;Convv", "no kernel for `Convv`.*Did you mean `Conv`"),
        ("ai.onxx;11;Conv", "unknown domain `ai.onxx`. Did you mean `ai.onnx`"),
        ("qq;1;Mine", "Custom operator libraries"),
        ("ai.onnx;1;FusedConv", "It is in `com.microsoft`"),
        (f"ai.onnx;14;{typed('Add', 'float')}Mul", "comma is missing between `Add` and `Mul`"),
        ("ai.onnx;14;Add Mul", "comma is missing"),
        ('ai.onnx;14;Add{"inputs": {"0": ["float"]}', "not valid JSON"),
        ('ai.onnx;14;Add{"inputs": {"0": ["float"], "0": ["double"]}}', "repeated"),
        ('ai.onnx;14;Add{"a":' + "[" * 100_000, "not valid JSON"),
        ('ai.onnx;14;Add{"input": {"0": ["float"]}}', "Did you mean `inputs`"),
        ('ai.onnx;14;Add{"inputs": {"0": []}}', "one or more types"),
        ('ai.onnx;14;Add{"inputs": {"1": ["float"]}}', "only on input 0"),
        (f"ai.onnx;11;{typed('OneHot', 'float')}", "only on `custom`"),
        ('ai.onnx;11;OneHot{"custom": [["float"]]}', "three types"),
        (f"ai.onnx;14;{typed('Add', 'std::string')}", "no kernel for `std::string`"),
        ("ai.onnx;6;Add", "at opset 6. Use one of 7, "),
        ("ai.onnx;23;Add", "at opset 23"),
        ("ai.onnx;14;HardSwish", "list the model instead"),
        ("ai.onnx.ml;5;TreeEnsemble", "minimal builds"),
        ("com.microsoft.nchwc;1;Conv", "only on x86, not on arm"),
        ("ai.onnx;Add", "expected `domain;opsets;operators`"),
        ("ai.onnx;x;Add", "not a list of opsets"),
        ("ai.onnx;14;", "names no operator"),
        ("!globally_allowed_type;float", "Did you mean `!globally_allowed_types`"),
        ("!no_ops_specified_means_all_ops_are_required", "every operator"),
    ],
    ids=lambda text: text[:40],
)
def test_mistakes_are_refused_with_their_line(tmp_path, line, message):
    with pytest.raises(OrtsmithError, match=rf"ops\.config:2: .*{message}"):
        handwritten(tmp_path, f"# mine\n{line}\n", ("x86", "arm"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.encode("utf-16-le"), "Save it as UTF-8"),
        (b"#" * (parse.MAX_BYTES + 1), "4 MiB at most"),
        (f"ai.onnx;{','.join(map(str, range(1, 1000)))};{'A,' * 300}".encode(), "more than 200,000"),
    ],
    ids=["utf-16", "utf-16-le", "size", "count"],
)
def test_unreadable_files_are_refused(tmp_path, data, message):
    (tmp_path / "c").write_bytes(data)
    with pytest.raises(OrtsmithError, match=message):
        parse.read_operators(tmp_path / "c")


def test_an_empty_config_gets_a_warning(tmp_path, caplog):
    assert not handwritten(tmp_path, "")
    assert "names no operator" in caplog.text


def test_global_types_limit_only_their_own_files_operators(tmp_path):
    required = handwritten(tmp_path, "!globally_allowed_types;float,std::string\nai.onnx;14;Relu,Reshape")
    assert required.text == f"ai.onnx;14;{typed('Relu', 'float')},Reshape\n"


def test_types_that_the_reducer_cannot_limit_are_all_kept(tmp_path):
    text = f"ai.onnx;21;{typed('Reshape', 'float')},{typed('DequantizeLinear', 'Int4x2', 'int8_t')}"
    assert handwritten(tmp_path, text).text == "ai.onnx;21;DequantizeLinear,Reshape\n"


def test_our_type_names_are_the_reducers():
    assert set(type_usage.FbsTypeInfo.tensordatatype_to_string.values()) == REDUCIBLE


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (typed("Softmax", "float"), typed("Transpose", "float", "int64_t")),
        ("Hardmax", typed("Transpose", "float", "int64_t")),
        ("Einsum", "Transpose"),
        ("Relu", typed("Transpose", "int64_t")),
    ],
)
def test_transpose_keeps_the_types_that_other_kernels_borrow(before, after):
    required = with_implied_types(read(f"ai.onnx;13;{before},{typed('Transpose', 'int64_t')}"))
    assert required.text == f"ai.onnx;13;{before},{after}\n"


def test_an_opset_serves_all_that_share_its_kernel():
    built = union([read("ai.onnx;12;Add"), read(f"ai.onnx;13;{typed('Abs', 'float')}")])
    assert not list(missing_operators(read("ai.onnx;7;Add"), built))
    assert list(missing_operators(read(f"ai.onnx;13;Add,{typed('Abs', 'float', 'double')}"), built)) == [
        "operator ai.onnx;13;Add",
        "double for input 0 of Abs",
    ]
    assert list(missing_operators(read("ai.onnx;13;Abs"), built)) == ["all types for input 0 of Abs"]


def test_the_newest_kernel_does_not_serve_a_newer_converters_operator():
    assert list(missing_operators(read("ai.onnx;23;Reshape"), read("ai.onnx;21;Reshape"))) == [
        "operator ai.onnx;23;Reshape"
    ]
