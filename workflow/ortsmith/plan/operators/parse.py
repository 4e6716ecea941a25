"""Reads ONNX Runtime's operator config format, refusing what its own parser would silently misread."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ortsmith.base.errors import OrtsmithError, did_you_mean
from ortsmith.plan.operators.element_types import HABITS, PACKED, REDUCIBLE
from ortsmith.plan.operators.modes import unused_in
from ortsmith.plan.operators.required import (
    BLOCKED,
    CONTRIB,
    ML,
    ONNX,
    OWN,
    Argument,
    Operator,
    RequiredOperators,
    TypeUse,
    union,
)

MAX_BYTES = 4 * 2**20
MAX_OPERATORS = 200_000
DOMAINS = (ONNX, ML, CONTRIB, BLOCKED, OWN, "com.microsoft.experimental", "com.ms.internal.nhwc")
GLOBAL_TYPES = "!globally_allowed_types"
ALL_OPERATORS = "!no_ops_specified_means_all_ops_are_required"
NAME = re.compile(r"[\s,]*([A-Za-z_][A-Za-z0-9_]*)?\s*")
NUMBER = re.compile(r"[0-9]{1,3}")
TYPES_EXAMPLE = 'Write types like `Cast{"inputs": {"0": ["float"]}, "outputs": {"0": ["int64_t"]}}`.'


@dataclass(frozen=True)
class Entry:
    """One operator as it was written."""

    where: str
    required: RequiredOperators


@dataclass(frozen=True)
class OperatorConfig:
    entries: tuple[Entry, ...]
    global_types: frozenset[str] | None
    """The types that the file allows for its operators that name none."""


def parse_operators(text: str, where: str) -> RequiredOperators:
    """Globally allowed types are left out, since only the wheel knows the arguments they limit."""
    return replace(union(entry.required for entry in parse_config(text, where).entries), unused=unused_in(text))


def read_operators(path: Path) -> RequiredOperators:
    return parse_operators(read_config_text(path), str(path))


def read_config_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise OrtsmithError(f"{path}: an operator config may be {MAX_BYTES // 2**20} MiB at most. Is this one?")
        return data.decode("utf-8")
    except OSError as error:
        raise OrtsmithError(f"{path}: cannot read this operator config: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise OrtsmithError(f"{path}: this operator config is not UTF-8 text. Save it as UTF-8.") from error


def parse_config(text: str, where: str) -> OperatorConfig:
    entries: list[Entry] = []
    global_types: frozenset[str] | None = None
    asks_for_all = None
    count = 0
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        here = f"{where}:{number}"
        # Joining files leaves byte-order marks on later lines too.
        line = raw.lstrip("\ufeff").partition("#")[0].strip()
        directive, _, rest = (part.strip() for part in line.partition(";"))
        if "\0" in line:
            raise OrtsmithError(f"{here}: this operator config is not UTF-8 text. Save it as UTF-8.")
        if directive == GLOBAL_TYPES:
            names = _type_names([name.strip() for name in rest.split(",") if name.strip()], here)
            global_types = frozenset(names) | (global_types or frozenset())
        elif line == ALL_OPERATORS:
            asks_for_all = here
        elif line.startswith("!"):
            hint = did_you_mean(directive[:80], (GLOBAL_TYPES, ALL_OPERATORS))
            raise OrtsmithError(f"{here}: unknown directive `{directive[:80]}`.{hint}")
        elif line:
            for entry in _entries(line, here):
                entries.append(entry)
                count += len(entry.required)
                if count > MAX_OPERATORS:
                    raise OrtsmithError(f"{here}: more than {MAX_OPERATORS:,} operators. Remove the repeats.")
    if asks_for_all and not entries:
        raise OrtsmithError(f"{asks_for_all}: this asks for every operator. List the operators that you need.")
    return OperatorConfig(tuple(entries), global_types)


def _entries(line: str, where: str) -> Iterator[Entry]:
    fields = [field.strip() for field in line.split(";")]
    if len(fields) < 3 or any(fields[3:]):
        raise OrtsmithError(
            f"{where}: expected `domain;opsets;operators`, such as `ai.onnx;13;Add,Mul`, not `{line[:60]}`."
        )
    domain, opset_list, operators = fields[:3]
    if domain not in DOMAINS:
        hint = did_you_mean(domain[:80] or ONNX, DOMAINS) or " Custom operator libraries are not supported."
        raise OrtsmithError(f"{where}: unknown domain `{domain[:80]}`.{hint}")
    opsets = {opset.strip() for opset in opset_list.split(",")} - {""}
    if not opsets or not all(NUMBER.fullmatch(opset) and int(opset) for opset in opsets):
        raise OrtsmithError(f"{where}: `{opset_list[:60]}` is not a list of opsets, such as `13` or `11,12`.")
    if not operators.strip(", \t"):
        raise OrtsmithError(f"{where}: this line names no operator. Add one, or remove the line.")
    for name, limits in _operators(operators, where):
        listed = frozenset(Operator(domain, int(opset), name) for opset in opsets)
        yield Entry(where, RequiredOperators(listed, type_uses(domain, name, limits, where)))


def _operators(text: str, where: str) -> Iterator[tuple[str, object]]:
    """Each name, with the JSON that follows it."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    position = 0
    while (match := NAME.match(text, position)) and (name := match[1]):
        position = match.end()
        limits: object = {}
        if text.startswith("{", position):
            try:
                limits, position = decoder.raw_decode(text, position)
            except (ValueError, RecursionError) as error:
                cause = error.msg if isinstance(error, json.JSONDecodeError) else error
                raise OrtsmithError(
                    f"{where}: the types of `{name[:80]}` are not valid JSON ({cause}). {TYPES_EXAMPLE}"
                ) from error
        following = NAME.match(text, position)
        if following and following[1] and "," not in following[0]:
            raise OrtsmithError(f"{where}: a comma is missing between `{name[:80]}` and `{following[1][:80]}`.")
        yield name, limits
    if rest := text[position:].strip(", \t"):
        raise OrtsmithError(f"{where}: expected an operator's name, not `{rest[:40]}`.")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(entry := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return entry


def type_uses(domain: str, name: str, limits: object, where: str) -> frozenset[TypeUse]:
    """What the JSON after an operator's name says."""
    malformed = OrtsmithError(f"{where}: cannot understand the types of `{name}`. {TYPES_EXAMPLE}")
    if not isinstance(limits, dict):
        raise malformed
    uses: set[TypeUse] = set()
    for side, content in limits.items():
        if side in ("inputs", "outputs"):
            if not isinstance(content, dict) or not all(NUMBER.fullmatch(position) for position in content):
                raise malformed
            for position, names in content.items():
                argument = Argument(domain, name, side, int(position))
                uses.update(TypeUse(argument, (each,)) for each in _type_names(names, where))
        elif side == "custom":
            if not content or not isinstance(content, list):
                raise malformed
            if not all(isinstance(triple, list) and len(triple) == 3 for triple in content):
                raise OrtsmithError(f"{where}: `custom` lists three types at a time: indices, values and depth.")
            uses.update(TypeUse(Argument(domain, name, "custom"), _type_names(each, where)) for each in content)
        else:
            hint = did_you_mean(side[:80], ("inputs", "outputs", "custom"))
            raise OrtsmithError(f"{where}: unknown key `{side[:80]}` in the types of `{name}`.{hint}")
    packed = {use.argument for use in uses if PACKED.intersection(use.types)}
    return frozenset(use for use in uses if use.argument not in packed)


def _type_names(names: object, where: str) -> tuple[str, ...]:
    if not names or not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise OrtsmithError(f"{where}: expected a list of one or more types, such as float and int64_t.")
    for name in names:
        if name not in REDUCIBLE and name not in PACKED:
            hint = did_you_mean(HABITS.get(name.lower(), name[:80]), REDUCIBLE | PACKED)
            raise OrtsmithError(f"{where}: unknown type `{name[:80]}`.{hint}")
    return tuple(names)
