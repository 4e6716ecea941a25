"""Every setting of the schema, given values of every wrong kind."""

import json

import pytest

from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import load_config
from ortsmith.config.schema import Config

SCHEMA = Config.model_json_schema()
ODD_VALUES = ["", "x", "-1", "nan", "9" * 30, "~nobody-at-all/a", [], [[]], [None], ["x"], {"zzz": "1"}, {"m": None}]


def locations(schema, at=()):
    if "$ref" in schema:
        yield from locations(SCHEMA["$defs"][schema["$ref"].rpartition("/")[2]], at)
        return
    yield at
    for choice in schema.get("anyOf", ()):
        yield from locations(choice, at)
    entries = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    below = [*schema.get("properties", {}).items(), *(("m", entry) for entry in entries), (0, schema.get("items"))]
    for name, inner in below:
        if isinstance(inner, dict):
            yield from locations(inner, (*at, name))


def nested(location, value):
    for part in reversed(location):
        value = [value] if part == 0 else {part: value}
    return value


@pytest.mark.parametrize("setting", SCHEMA["properties"])
def test_an_odd_value_loads_or_is_refused_by_place(setting):
    refused = 0
    for location in dict.fromkeys(locations(SCHEMA["properties"][setting], (setting,))):
        for value in ODD_VALUES:
            try:
                load_config([], nested(location, value))
            except OrtsmithError as error:
                assert str(error).startswith(f"config: {setting}"), json.dumps(nested(location, value))
                refused += 1
    assert refused
