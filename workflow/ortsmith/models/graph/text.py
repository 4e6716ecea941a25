"""Makes text models, as scikit-learn's converter writes them by default, work on any device."""

import re

from onnx import ModelProto, NodeProto, helper

from ortsmith.models.graph.protos import all_nodes, attribute, keep

# ONNX Runtime's default is `en_US.UTF-8`, which phones and most containers lack. Both map case by Unicode's tables.
LOCALE = "C.UTF-8"
# What skl2onnx writes for scikit-learn's default pattern, and that pattern in RE2's syntax.
ASCII_WORDS, WORDS = rb"[a-zA-Z0-9_]+", r"[\p{L}\p{N}_]{2,}"


def mend_text_nodes(model: ModelProto) -> list[str]:
    """Returns what it changed, in words."""
    nodes, changes = list(all_nodes(model)), {}
    for node in nodes:
        if node.op_type == "StringNormalizer" and not attribute(node, "locale", b"") and _needs_locale(node):
            _set(node, "locale", LOCALE)
            changes[f"`StringNormalizer` names no locale, so it gets `{LOCALE}`"] = True
        elif node.op_type == "Tokenizer" and attribute(node, "tokenexp", b"") == ASCII_WORDS and _misses(model, nodes):
            _set(node, "tokenexp", WORDS)
            changes["its token pattern could not match its own vocabulary, so it gets scikit-learn's default"] = True
    return list(changes)


def _needs_locale(node: NodeProto) -> bool:
    changes_case = attribute(node, "case_change_action", b"NONE") != b"NONE"
    return bool(changes_case or attribute(node, "stopwords", ()) or not attribute(node, "is_case_sensitive", 0))


def _misses(model: ModelProto, nodes: list[NodeProto]) -> bool:
    """A vocabulary with other letters shows that training did not use the pattern in the model."""
    words = (
        word for node in nodes if node.op_type == "TfIdfVectorizer" for word in attribute(node, "pool_strings", ())
    )
    others = (word.decode(errors="replace") for word in words if not word.isascii())
    return model.producer_name == "skl2onnx" and any(re.fullmatch(r"\w\w+", word) for word in others)


def _set(node: NodeProto, name: str, value: str) -> None:
    keep(node.attribute, lambda each: each.name != name)
    node.attribute.append(helper.make_attribute(name, value))
