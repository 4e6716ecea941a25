"""Writing a model's entry into a config's text, which otherwise keeps every byte."""

import codecs
import json
import re
from collections.abc import Mapping

import yaml

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.document import parse_document

UNPIN = "  # delete this line if you replace the file, such as after training"
BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
"""What YAML counts lines by."""


def with_model(content: bytes, where: str, name: str, settings: Mapping[str, str]) -> bytes:
    """`content` must be a config that parses."""
    marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}
    mark, encoding = next((mark, encoding) for mark, encoding in marks.items() if content.startswith(mark))
    edited = mark + _inserted(content[len(mark) :].decode(encoding), name, settings).encode(encoding)
    before = parse_document(content, where).values
    models = before.get("models")
    wanted = before | {"models": {**(models if isinstance(models, dict) else {}), name: settings}}
    try:
        if parse_document(edited, where).values == wanted:
            return edited
    except OrtsmithError:
        pass
    entry = "\n".join(_block(name, settings, "  ", "  "))
    raise OrtsmithError(f"{where}: its layout is not one that can be edited safely. Add this under `models`:\n{entry}")


def _inserted(text: str, name: str, settings: Mapping[str, str]) -> str:
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    pairs = root.value if root else []
    newline = "\r\n" if "\r\n" in text else "\n"
    whole = text if not text or BREAK.fullmatch(text[-1]) else text + newline
    number = next((number for number, (key, _) in enumerate(pairs) if key.value == "models"), None)
    if number is None:
        return whole + "".join(line + newline for line in ("models:", *_block(name, settings, "  ", "  ")))
    key, models = pairs[number]
    if isinstance(models, yaml.MappingNode) and models.flow_style:
        at = text.index("{", models.start_mark.index) + 1
        entry = f"{_quoted(name)}: {json.dumps(settings, ensure_ascii=False)}{', ' if models.value else ''}"
        return text[:at] + entry + text[at:]
    column = models.value[0][0].start_mark.column if isinstance(models, yaml.MappingNode) else key.start_mark.column + 2
    starts = [0, *(found.end() for found in BREAK.finditer(whole))]
    line = pairs[number + 1][0].start_mark.line if pairs[number + 1 :] else len(starts) - 1
    # Blank lines and comments at the margin belong to the next setting.
    while re.fullmatch(r"\s*|#.*\s*|\.\.\.\s*", whole[starts[line - 1] : starts[line]]):
        line -= 1
    lines = _block(name, settings, " " * column, " " * (column - key.start_mark.column))
    return whole[: starts[line]] + "".join(each + newline for each in lines) + whole[starts[line] :]


def _block(name: str, settings: Mapping[str, str], margin: str, step: str) -> list[str]:
    is_local = not settings.keys() & {"url", "huggingface"}
    return [f"{margin}{_plain(name)}:"] + [
        f"{margin}{step}{key}: {_quoted(value) + UNPIN * is_local if key.endswith('sha256') else _plain(value)}"
        for key, value in settings.items()
    ]


def _plain(text: str) -> str:
    """Quoted unless every reader of YAML takes it for that text."""
    is_safe = re.fullmatch(r"([^\W\d]|\.*/)([\w./@:-]*\w)?", text) and yaml.safe_load(text) == text
    return text if is_safe else _quoted(text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
