"""The fast engine's reasoning, on small made-up sources."""

import pytest

from ortsmith.base.processes import excerpt
from ortsmith.runtime.edits import dispatch
from ortsmith.runtime.fast import slicing
from ortsmith.runtime.fast.locator import Locator
from ortsmith.runtime.fast.names import Name
from ortsmith.runtime.fast.project import Unit
from ortsmith.runtime.fast.symbols import Symbols, reach


def kernel(name):
    return Name.of(f"ns::KernelCreateInfo ns::BuildKernelCreateInfo<ns::kCpuExecutionProvider_{name}>()")


@pytest.mark.parametrize(
    ("symbol", "scopes", "last", "argument"),
    [
        ("a::B::run(int, a::C<int> const&) const", ("a", "B"), "run", ""),
        ("std::vector<int> a::make<float, a::X<int>>(int)", ("a",), "make", "float"),
        ("a::B<a::C<int>>::~B()", ("a", "B"), "~B", ""),
        ("a::B::name[abi:cxx11]() const", ("a", "B"), "name", ""),
        ("a::operator<<(std::ostream&, a::B const&)", ("a",), "operator", ""),
        ("vtable for a::B", ("a", "B"), "", ""),
        ("absl::lts_20240722::Now()", ("absl",), "Now", ""),
        ("MlasGemmDispatchAvx2", (), "MlasGemmDispatchAvx2", ""),
    ],
)
def test_names_are_split(symbol, scopes, last, argument):
    name = Name.of(symbol)
    assert (name.scopes, name.last, name.argument) == (scopes, last, argument)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Add_kOnnxDomain_ver7_12_float", "ai.onnx;7-12;Add"),
        ("Add_kOnnxDomain_ver14_int32_t", "ai.onnx;14-;Add"),
        ("FusedConv_kMSDomain_ver1_float", "com.microsoft;1-;FusedConv"),
    ],
)
def test_kernels_are_labelled(name, label):
    assert kernel(name).kernel.label == label


def objects(*specifications):
    return [Symbols(references, list(strong), list(roots)) for references, strong, roots in specifications]


def test_dead_code_asks_for_nothing():
    found = reach(
        objects(
            ({"api": ["used"], "dead": ["other", "absent"]}, ["api", "dead"], []),
            ({"used": ["malloc"]}, ["used"], []),
            ({"other": [], "init": ["registry"]}, ["other"], ["init"]),
        ),
        ["api"],
    )
    assert (found.linked, found.undefined) == ({0, 1}, ["malloc"])


def test_a_linked_object_keeps_its_constructors_and_its_copy_of_inline_functions():
    found = reach(
        objects(
            ({"api": ["used", "inline"], "inline": []}, ["api"], []),
            ({"used": [], "inline": ["helper"], "init": ["registry"]}, ["used"], ["init"]),
        ),
        ["api"],
    )
    assert found.undefined == ["helper", "registry"]


def test_the_source_that_defines_a_symbol_comes_before_those_that_use_it(tmp_path):
    sources = {
        "caller.cc": "namespace a {\nvoid Free(int);\nvoid Use() {\n  Shape::Size(1);\n  Free(2);\n}\n}",
        "defines.cc": "namespace a {\n// Use()\nint Shape<float>::Size(int n) const {\n}\nvoid Free(int n) {\n}\n}",
        "kernels.cc": "namespace ns {\nREGISTER_KERNEL(\n    Abs,\n    13);\n}",
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    locator = Locator([Unit(tmp_path / name, "lib", (), False) for name in sources], tmp_path / "index")
    wanted = ["a::Shape<float>::Size(int) const", "a::Free(int)", "a::Use()"]
    assert [locator.candidates(Name.of(symbol))[0] for symbol in wanted] == [1, 1, 0]
    assert locator.candidates(kernel("Abs_kOnnxDomain_ver13_float"))[0] == 2
    assert locator.candidates(Name.of("operator new(unsigned long)")) == locator.candidates(Name.of("memcpy")) == []


def test_slicing_leaves_declarations_and_line_numbers():
    templates = "".join(
        f"template <typename T>\nStatus T{n}<T>::Compute(C* c) const {{\n  t{n};\n}}\n" for n in "abcdefgh"
    )
    source = templates + (
        "Status Pow::Compute(C* c) const {\n  pow;\n}\n"
        "Status Max_8::Compute(C* c) const {\n  max;\n}\n"
        "template <>\nStatus Erf<float>::Compute(C* c) const {\n  erf;\n}\n"
        "template class Sum<int>;\nlast line\n"
    )
    prelude, sliced = slicing.slice_kernels(source, [kernel("Max_kOnnxDomain_ver13")]).split("#line 1\n")
    assert prelude == "#define ORTSMITH_KEEP_kCpuExecutionProvider_Max_kOnnxDomain_ver13 ORTSMITH_YES\n"
    assert sliced.startswith(templates)
    assert [word for word in ("pow;", "max;", "erf;", "Sum<int>") if word in sliced] == ["max;"]
    assert "template <>\nStatus Erf<float>::Compute(C* c) const ;" in sliced
    assert sliced.count("\n") == source.count("\n")
    assert "Sum<int>" in slicing.slice_kernels(source, [Name.of("ns::Sum<int>::Impl()")])


def test_math_keeps_the_wanted_types():
    source = (
        "#define MUL(T) \\\n  template <> void Mul<T>() {}\nMUL(int32_t)\nMUL(double)\n"
        "template <>\nvoid Mul<float>() {\n  floats;\n}\ntemplate <>\nvoid Gemm<float, P>() {\n  gemm;\n}\n"
    )
    sliced = slicing.slice_math(source, [Name.of("void m::Mul<float>()"), Name.of("void m::Mul<int>()")])
    assert [word for word in ("MUL(int32_t)", "MUL(double)", "floats;", "gemm;") if word in sliced] == [
        "MUL(int32_t)",
        "floats;",
    ]


def test_an_unwanted_dispatch_field_is_left_undefined():
    header = (
        "struct MLAS_PLATFORM {\n    MLAS_PLATFORM(void);\n#if X\n    MLAS_A* Used[Kinds];\n"
        "    const MLAS_B* Preset{&Default};\n#endif\n    MLAS_C* Unused;\n    uint32_t Block;\n};\n"
    )
    source = "    this->Used[0] = A;\n    if (x) this->Unused =\n        C;\n    this->Block = 8;\n"
    assert dispatch.static_fields(header).count("static ") == 3
    sliced = dispatch.slice_table(source, header, {"Used", "Preset"})
    assert "Unused" not in sliced
    assert sliced.startswith("    this->Used[0] = A;\n    if (x) ;\n\n    this->Block = 8;\n")
    assert "#if X\ndecltype(MLAS_PLATFORM::Used) MLAS_PLATFORM::Used;\n" in sliced
    assert "MLAS_PLATFORM::Preset{&Default};\n#endif" in sliced


def test_a_failure_is_shown_from_the_compilers_first_error():
    output = "\n".join(["[1/9] noise"] * 100 + ["a.cc:3: error: no such thing"] + ["note"] * 100)
    assert excerpt(output).startswith("a.cc:3: error: no such thing\nnote")
