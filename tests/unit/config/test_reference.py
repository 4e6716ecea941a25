import jsonschema
import pytest
import yaml

from ortsmith.base.package import PROJECT
from ortsmith.config.reference import INTRODUCTION, generated_files, json_schema
from ortsmith.config.schema import Config, Settings


def test_generated_files_are_current():
    for name, text in generated_files().items():
        assert (PROJECT / name).read_text() == text, "Run `python -m ortsmith.config.reference`."


def test_the_page_has_every_setting():
    page = generated_files()["docs/configuration.md"]
    for group in Settings.__subclasses__():
        assert not [name for name in group.model_fields if f"| `{name}` |" not in page]


@pytest.mark.parametrize(
    "text", [(PROJECT / "config/config.yaml").read_text(), INTRODUCTION.split("```")[1].removeprefix("yaml")]
)
def test_the_schema_and_the_loader_accept_the_examples(text):
    jsonschema.validate(yaml.safe_load(text), json_schema())
    assert Config.model_validate(yaml.safe_load(text)).models


def test_the_schema_refuses_a_typo():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"models": {"a": {"paht": "a.onnx"}}}, json_schema())
