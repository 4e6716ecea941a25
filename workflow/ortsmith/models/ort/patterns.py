"""Gives Tokenizer nodes their patterns as tables, with which a runtime needs no regular-expression library.

It serves patterns that repeat one set of characters, such as `\\p{L}+` or `[a-z]{2,}`. The stock wheel's RE2 says which
characters the set holds. runtime/edits/snippets/runs.h reads the tables.
"""

import re
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from onnx import AttributeProto, TensorProto, helper

from ortsmith.base import files
from ortsmith.models.graph.sessions import open_session
from ortsmith.models.ort.document import Record, UnknownField, read_document, write_document
from ortsmith.plan.operators.modes import PATTERNS, RE2
from ortsmith.plan.operators.required import CONTRIB

_ESCAPE = r"\\(?:[pP]\{\^?\w+\}|[pP][A-Z]|x\{[0-9a-fA-F]+\}|x[0-9a-fA-F]{2}|[dDsSwWafnrtv]|[ -/:-@\[-`{-~])"
_SET = rf"\[\^?+(?:\[:\^?[a-z]+:\]|{_ESCAPE}|[^\[\]\\])+\]|{_ESCAPE}|[^\[\]\\(){{}}*+?|^$]"
_COUNT = "0|[1-9][0-9]{0,2}"
_REPEATED = re.compile(
    rf"(?P<all>(?P<set>{_SET})(?P=set){{0,9}})(?:(?P<sign>[+*?])|\{{(?P<least>{_COUNT})(?P<more>,(?:{_COUNT})?)?\}})?",
    re.ASCII,
)
_WHOLE_WORD = re.compile(r"\\b((?:\\w)+(?:[+*]|\{[0-9]+,\}))\\b")
_SIGNS = {"+": (1, None), "*": (0, None), "?": (0, 1), None: (1, 1)}
_SURROGATES = range(0xD800, 0xE000)


def add_tables(path: Path) -> None:
    """A node keeps its patterns too, so any runtime still loads the file."""
    try:
        with files.atomic_path(path) as scratch, read_document(path) as document:
            for node in _nodes(document["model"]["graph"]):
                if (node.get("domain"), node["operator"]) in RE2.operators:
                    _add_tables(node)
            write_document(document, scratch)
    except UnknownField:
        pass  # the file stays as it is, and needs RE2


def table_of(pattern: str) -> str | None:
    """As characters: the least count, the greatest or zero for any, then the ends of each range of the set."""
    # A longest run of word characters has a word boundary at each end.
    whole = _WHOLE_WORD.fullmatch(pattern)
    if not (parts := _REPEATED.fullmatch(whole[1] if whole else pattern)):
        return None
    least, most = _SIGNS[parts["sign"]]
    if parts["least"]:
        least = int(parts["least"])
        most = None if parts["more"] == "," else int((parts["more"] or f",{least}")[1:])
    before = len(parts["all"]) // len(parts["set"]) - 1
    if before + least == 0:
        return None  # it also matches nothing
    return chr(before + least) + chr(0 if most is None else before + most) + _ranges(parts["set"])


def _nodes(graph: Record) -> Iterator[Record]:
    for node in graph.get("nodes", ()):
        yield node
        for attribute in node.get("attributes", ()):
            yield from _nodes(attribute.get("graph", {}))


def _add_tables(node: Record) -> None:
    attributes = {each["name"]: each for each in node["attributes"] if each["name"] != PATTERNS}
    if "separators" in attributes:
        patterns, by_character = attributes["separators"]["strings"], [""]
    else:
        patterns, by_character = [attributes["tokenexp"]["string"]], ["."]
    tables = [""] if patterns == by_character else [*map(table_of, patterns)]
    if None not in tables:
        attributes[PATTERNS] = {"name": PATTERNS, "type": AttributeProto.STRINGS, "strings": tables}
    node["attributes"] = [*attributes.values()]


@cache
def _ranges(characters: str) -> str:
    node = helper.make_node(
        "Tokenizer", ["text"], ["runs"], domain=CONTRIB, tokenexp=f"{characters}+", mark=0, mincharnum=1, pad_value=""
    )
    text, runs = (helper.make_tensor_value_info(name, TensorProto.STRING, None) for name in ("text", "runs"))
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid(CONTRIB, 1)]
    model = helper.make_model(helper.make_graph([node], "probe", [text], [runs]), opset_imports=opsets, ir_version=8)
    points = np.delete(np.arange(sys.maxunicode + 1, dtype="<u4"), np.s_[_SURROGATES.start : _SURROGATES.stop])
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as folder:
        (path := Path(folder, "probe.onnx")).write_bytes(model.SerializeToString())
        (found,) = open_session(path).run(None, {"text": np.array([points.tobytes().decode("utf-32-le")], object)})
    return "".join(run[0] + run[-1] for run in found.ravel())
