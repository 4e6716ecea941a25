"""Symbols that the fast engine cannot find in the text of any source, and sources that it cannot join."""

import pytest

from support.tiny import tiny_project

WIDENING = "a symbol was not where it seemed to be, so more sources are compiled"


def test_the_dependencies_and_then_the_rest_are_compiled_until_it_links(tmp_path):
    project = tiny_project(tmp_path)
    output = project.run("verify")
    assert output.count(WIDENING) == 2
    # The fifth is ortsmith's own. It is left out of the link, as is the unused one.
    assert "compiled 5 objects, and linked 3" in output
    manifest = project.manifest()
    assert (manifest.runtime.engine, manifest.verification.status) == ("fast", "passed")


def test_a_symbol_that_nothing_defines_is_named(tmp_path):
    project = tiny_project(tmp_path, {"CMAKE_CXX_FLAGS": "-DTINY_INCOMPLETE"})
    output = project.run("verify", succeeds=False)
    assert WIDENING in output
    assert "error: linux-x86_64: cannot link the library" in output
    assert "undefined symbol: tiny::entry_name()" in output
    assert "loader_flags" not in output
    assert not project.library().exists()


@pytest.mark.parametrize(("flags", "alone", "compiles"), [("-DTINY", False, 6), ("-DTINY_CLASH", True, 8)])
def test_a_bundle_is_one_compile_unless_its_sources_clash(tmp_path, flags, alone, compiles):
    output = tiny_project(tmp_path, {"TINY_BUNDLED": "ON", "CMAKE_CXX_FLAGS": flags}).run("verify")
    assert ("graph.cc does not compile with its neighbours" in output) == alone
    assert f"compiled {compiles} objects, and linked 3" in output
