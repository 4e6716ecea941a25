"""A program for one model in each language. Names reach it only as string literals."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from ortsmith.evaluation.report.markdown import literal
from ortsmith.formats.readme.interface import Interface

LANGUAGES = {"c": "C", "cpp": "C++", "java": "Java", "python": "Python", "js": "JavaScript"}
"""By the name that marks a fenced block, which is also that of its template."""


@dataclass(frozen=True)
class Usage:
    """What an application must know of one model."""

    name: str
    file: str
    interface: Interface
    session_config: Mapping[str, str]
    custom_libraries: Sequence[str] = ()

    def program(self, language: str) -> str | None:
        """None if the language's API cannot take the model's inputs as plain tensors."""
        tensors = self.interface.example
        if tensors is None or (language == "java" and not all(each.element.java_constant for each in tensors)):
            return None
        return templates().get_template(f"{language}.jinja").render(model=self, inputs=tensors)


def c_string(text: str) -> str:
    def spelled(character: str) -> str:
        if " " <= character <= "~" and character not in '"\\?':  # `?` could start a trigraph
            return character
        return "".join(f"\\{byte:03o}" for byte in character.encode())

    return f'"{"".join(map(spelled, text))}"'


def c_path(text: str) -> str:
    """Windows makes it a wide string, in which bytes would not do. A model's file name has only word characters."""
    spelled = "".join(each if each.isascii() else f"\\U{ord(each):08x}" for each in text)
    return f'ORT_TSTR("{spelled}")'


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"c": c_string, "c_path": c_path, "json": json.dumps, "python": ascii, "literal": literal}
    environment.filters["cell"] = lambda text: literal(text).replace("|", r"\|")
    return environment
