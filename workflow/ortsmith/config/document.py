"""YAML as written: scalars stay text (so `1.20` is not 1.2), and every value keeps its line."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from ortsmith.base.errors import OrtsmithError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000

UNUSABLE = re.compile("[\0\ud800-\udfff]")

Location = tuple[str | int, ...]


@dataclass
class Document:
    values: dict[str, object] = field(default_factory=dict)
    places: dict[Location, str] = field(default_factory=dict)
    """`file:line` by location. The empty location gives the file."""

    def where(self, location: Location) -> str:
        """Such as `config/config.yaml:7: models.vad`, with the line of the nearest enclosing value."""
        known = next(location[:n] for n in range(len(location), -1, -1) if location[:n] in self.places)
        return ": ".join(filter(None, (self.places[known], ".".join(map(str, location)))))

    def overridden_by(self, other: "Document") -> "Document":
        """Top-level settings are replaced whole: merged, a default model would survive the user's list."""
        kept = {at: place for at, place in self.places.items() if not at or at[0] not in other.values}
        return Document(self.values | other.values, other.places | kept)


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OrtsmithError(f"{path}: {error.strerror}. `ortsmith init` writes a config to start from.") from error
    if len(content) > MAX_BYTES:
        raise OrtsmithError(f"{path}: a config may have at most {MAX_BYTES:,} bytes. Use `model_dirs` for long lists.")
    return parse_document(content, str(path))


def parse_document(content: bytes | str, name: str) -> Document:
    try:
        root = yaml.compose(content, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise OrtsmithError(f"{name}{line}: not valid YAML: {error.problem}.{_lookalike(error)}") from error
    except yaml.YAMLError as error:
        raise OrtsmithError(f"{name}: not UTF-8 text ({str(error).splitlines()[0]}). Save it as UTF-8.") from error
    except (ValueError, OverflowError) as error:  # from an escape past the last code point
        raise OrtsmithError(f"{name}: not valid YAML: {error}. Put text with backslashes in single quotes.") from error
    except RecursionError as error:
        raise OrtsmithError(f"{name}: nested more than {MAX_DEPTH} levels deep.") from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise OrtsmithError(f"{name}:{root.start_mark.line + 1}: expected settings such as `models:`.")
    reader = _Reader(name)
    return Document(reader.mapping(root, ()) if root else {}, reader.places)


def _lookalike(error: yaml.MarkedYAMLError) -> str:
    """Text pasted from a page has characters that look like spaces, and the error comes a little after them."""
    mark = error.problem_mark
    lines = (mark.buffer or "").splitlines()[: mark.line + 1] if mark else []
    for number, line in reversed(list(enumerate(lines, 1))):
        for character, name in (("\xa0", "a no-break space"), ("\t", "a tab")):
            if character in line.partition("#")[0]:
                return f" Line {number} has {name}: use plain spaces."
    return ""


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.places: dict[Location, str] = {(): name}
        self.count = 0

    def place(self, node: yaml.Node) -> str:
        return f"{self.name}:{node.start_mark.line + 1}"

    def value(self, node: yaml.Node, location: Location, depth: int) -> object:
        self.count += 1  # aliases let a short file stand for any number of values
        if depth > MAX_DEPTH or self.count > MAX_VALUES:
            raise OrtsmithError(f"{self.place(node)}: more than {MAX_DEPTH} levels or {MAX_VALUES:,} values.")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, location, depth)
        if isinstance(node, yaml.SequenceNode):
            self.places.update({(*location, n): self.place(item) for n, item in enumerate(node.value)})
            return [self.value(item, (*location, n), depth + 1) for n, item in enumerate(node.value)]
        return None if node.tag.endswith(":null") else self.text(node)

    def text(self, node: yaml.Node) -> str:
        if UNUSABLE.search(node.value):
            raise OrtsmithError(
                f"{self.place(node)}: `{ascii(node.value)[1:-1]}` holds a character that no name or path can. "
                "Put text with backslashes in single quotes."
            )
        return str(node.value)

    def mapping(self, node: yaml.MappingNode, location: Location, depth: int = 0) -> dict[str, object]:
        inherited: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, item in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise OrtsmithError(f"{self.place(key)}: expected a name. Quote text that starts with a bracket.")
            if key.tag.endswith(":merge"):
                for base in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    values = self.value(base, (*location, "<<"), depth + 1)
                    if not isinstance(values, dict):
                        raise OrtsmithError(f"{self.place(key)}: `<<` must refer to a mapping.")
                    inherited = values | inherited
                continue
            at = (*location, self.text(key))
            if key.value in own:
                raise OrtsmithError(f"{self.place(key)}: `{key.value}` is already set at {self.places[at]}. Keep one.")
            self.places[at] = self.place(key)
            own[key.value] = self.value(item, at, depth + 1)
        # A heading with nothing under it means the default, but a model with nothing under it is a mistake.
        return {name: item for name, item in (inherited | own).items() if item is not None or location == ("models",)}
