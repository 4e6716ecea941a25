"""Prebuilt custom operator libraries whose symbols the target may not have."""

import pytest

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.runtime.custom.imports import check_imports
from ortsmith.tools.platforms.registry import platform_of
from support.real import HOST, RealProject

ARM = "linux-aarch64"


@pytest.fixture
def link(real_cache, tmp_path):
    def link(name, symbol, *flags, target=HOST, attribute=""):
        compiler = platform_of(TARGETS[target], Config()).toolchain(Cache(root=real_cache)).compiler
        code = f"{attribute} void {symbol}(void); void* kept = {symbol}; void* RegisterCustomOps() {{ return 0; }}"
        (tmp_path / "ops.c").write_text(code)
        options = ["-shared", "-fPIC", "-fno-builtin", "-fuse-ld=lld", "-L.", *flags]
        processes.run([*compiler, *options, "-xc", "ops.c", "-o", name], "Cannot link", cwd=tmp_path)
        return tmp_path / name

    return link


@pytest.mark.parametrize("target", [HOST, ARM])
def test_only_what_is_sure_to_be_missing_is_refused(link, real_cache, target):
    def check(symbol, *flags, **options):
        path = link("libops.so", symbol, *flags, target=target, **options)
        check_imports(path, platform_of(TARGETS[target], Config()), Cache(root=real_cache), "it")

    link("libvendor.so", "abort", target=target)
    check("cos")
    check("cos", "-nostdlib")
    check("OrtGetApiBase")
    check("PyErr_Clear", attribute="__attribute__((weak))")
    check("helper", "-Wl,--no-as-needed", "-lvendor")
    with pytest.raises(OrtsmithError, match=rf"no library of {target} defines \(helper\)"):
        check("helper")
    with pytest.raises(OrtsmithError, match=r"Python's symbols \(PyErr_Clear\)"):
        check("PyErr_Clear", "-Wl,--no-as-needed", "-lvendor")


@pytest.mark.parametrize("bad", [HOST, ARM])
def test_a_python_extension_stops_the_run_before_any_build(link, real_cache, tmp_path, bad):
    prebuilt = {
        target: link(f"{target}.so", "PyErr_Clear" if target == bad else "cos", target=target).name
        for target in (HOST, ARM)
    }
    settings = {"models": {"m": "models/langid.onnx"}, "custom_operators": {"ops": {"prebuilt": prebuilt}}}
    output = RealProject.create(tmp_path, real_cache, targets=[HOST, ARM], **settings).run("-k", succeeds=False)
    assert f"custom_operators.ops: {bad}.so needs Python's symbols" in output
    assert "without its Python bindings" in output
    assert not list(tmp_path.glob("results/**/lib/*")) and "rule build_runtime" not in output
