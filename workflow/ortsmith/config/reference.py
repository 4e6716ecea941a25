"""The JSON Schema and the reference page. Run as a module, it rewrites both from the classes of settings."""

import json
from collections.abc import Iterator
from typing import Any

from ortsmith.base import files
from ortsmith.base.package import PROJECT
from ortsmith.config.schema import Config

Schema = dict[str, Any]

INTRODUCTION = """\
# Configuration

<!-- Generated from workflow/ortsmith/config/ by `python -m ortsmith.config.reference`. -->

Settings live in `config/config.yaml`, or in the file given with `--configfile`. Only the models are required.
Paths are relative to the working directory. An unknown key, a repeated key or a bad value is refused, with its line.
A config may have 1 MB, 200,000 values and 20 levels.
Editors can check the file against [`config/config.schema.json`](../config/config.schema.json).

```yaml
models:
  classifier: models/classifier.onnx
  encoder:
    path: models/encoder.onnx
    samples: models/encoder.npz
    tolerance: {min_cosine: 0.99}
targets: [linux-x86_64, linux-aarch64]
build:
  exceptions: false
```
"""
TYPE_NAMES = {"string": "text"}
LIMITS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most"}


def json_schema() -> Schema:
    schema = Config.model_json_schema()
    # The short form of a model is a validator, which pydantic cannot describe.
    models = schema["properties"]["models"]
    models["additionalProperties"] = {"anyOf": [{"type": "string", "format": "path"}, models["additionalProperties"]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def generated_files() -> dict[str, str]:
    """The text of each file, by its path in the project."""
    schema = json_schema()
    return {
        "config/config.schema.json": json.dumps(schema, indent=2) + "\n",
        "docs/configuration.md": "\n".join([INTRODUCTION, *_sections("", schema, schema["$defs"], set(), {})]),
    }


def _sections(
    prefix: str, schema: Schema, definitions: Schema, described: set[str], said: dict[str, str]
) -> Iterator[str]:
    """A group or a row that several settings take is described under the first. `said` has where each text stands."""
    title = f"`{prefix[:-1]}`" if prefix else "Top level"
    paragraphs = [f"## {title}"]
    if prefix and schema["description"] not in said:
        paragraphs.append(schema["description"])
    rows, nested = [], []
    shared: dict[str, list[str]] = {}
    for name, field in schema.get("properties", {}).items():
        groups = [(path, definitions[group]) for path, group in _groups(prefix + name, field)]
        nested += groups
        description = field.get("description") or " ".join(group["description"] for _, group in groups)
        default = field.get("default")
        shown = "" if default in (None, {}, []) or groups else f"`{json.dumps(default)}`".replace('"', "")
        cells = (f"`{name}`", _type(field), shown, " ".join(description.split()))
        row = "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        if row in said:
            shared.setdefault(said[row], []).append(f"`{name}`")
        else:
            rows.append(row)
            said[row] = said[description] = title
    paragraphs += [f"It takes {', '.join(names)} as in {where}." for where, names in shared.items()]
    if rows:
        paragraphs.append("\n".join(["| Setting | Type | Default | Meaning |", "|---|---|---|---|", *rows]))
    if rows or shared:
        yield "\n\n".join(paragraphs) + "\n"
    for path, group in nested:
        if group["title"] not in described:
            described.add(group["title"])
            yield from _sections(f"{path}.", group, definitions, described, said)


def _groups(path: str, field: Schema) -> Iterator[tuple[str, str]]:
    """The groups of settings inside a field: where each is written, and the name of its definition."""
    if "$ref" in field:
        yield path, field["$ref"].rpartition("/")[2]
    for choice in field.get("anyOf", []):
        yield from _groups(path, choice)
    for keyword, suffix in (("additionalProperties", ".<name>"), ("items", "[]")):
        if isinstance(field.get(keyword), dict):
            yield from _groups(path + suffix, field[keyword])


def _type(field: Schema) -> str:
    if "$ref" in field:
        return "settings"
    if "anyOf" in field:
        choices = [choice for choice in field["anyOf"] if choice.get("type") != "null"]
        if choices[-1].get("items") == choices[0]:
            return f"{_type(choices[0])} (or a list)"
        return " or ".join(map(_type, choices))
    if "enum" in field or "const" in field:
        return ", ".join(f"`{value}`" for value in field.get("enum") or [field["const"]])
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if isinstance(field.get("additionalProperties"), dict):
        return f"names, each with {_type(field['additionalProperties'])}"
    name = str(field.get("format") or TYPE_NAMES.get(field["type"], field["type"]))
    if "minimum" in field and "maximum" in field:
        return f"{name}, {field['minimum']:,.10g} to {field['maximum']:,.10g}"
    return ", ".join([name, *(f"{words} {field[limit]:,.10g}" for limit, words in LIMITS.items() if limit in field)])


if __name__ == "__main__":
    for relative, text in generated_files().items():
        files.write_text(PROJECT / relative, text)
