"""One change to ONNX Runtime's text, and applying some to a tree, which itself is never written to."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.plan.requirement import Requirement

APPLIED = "applied"


@dataclass(frozen=True)
class Edit:
    purpose: str
    file: str
    change: Callable[[str, Requirement], str | None]
    """None if the text is not as expected."""
    is_fix: bool = False
    """A fix goes into every build and the excluded tree, and must apply. The others serve only the fast engine."""
    concerns: Callable[[str, Requirement], bool] = lambda text, requirement: True


@dataclass(frozen=True)
class Edited:
    texts: dict[str, str]
    """By path in the tree."""
    outcomes: dict[str, str]
    """By purpose: `applied`, or why not."""

    def has(self, edit: Edit) -> bool:
        return self.outcomes.get(edit.purpose) == APPLIED


def apply_edits(edits: Iterable[Edit], root: Path, requirement: Requirement, texts: Mapping[str, str] = {}) -> Edited:
    """`texts` take the place of the tree's files."""
    edited = Edited(dict(texts), {})
    for edit in edits:
        before = edited.texts.get(edit.file) or read_source(root / edit.file)
        if not edit.concerns(before, requirement):
            continue
        if (after := edit.change(before, requirement)) is not None:
            edited.texts[edit.file], edited.outcomes[edit.purpose] = after, APPLIED
        elif edit.is_fix:
            raise OrtsmithError(
                f"onnxruntime: this build needs a fix to {edit.purpose}, and {edit.file} is not as that expects. "
                "Use a version that docs/support.md lists, or leave out the patch or provider that it concerns."
            )
        else:
            edited.outcomes[edit.purpose] = f"skipped: {edit.file} is not as expected"
    return edited


def plain(change: Callable[[str], str]) -> Callable[[str, Requirement], str | None]:
    """For a change that is the same in every build, and that leaves an unexpected text as it is."""
    return lambda text, _: None if (changed := change(text)) == text else changed


def replacing(*pairs: tuple[str, str]) -> Callable[[str, Requirement], str | None]:
    """Each pattern must match. None may change the number of lines."""

    def change(text: str, _: Requirement) -> str | None:
        for pattern, replacement in pairs:
            text, count = re.subn(pattern, replacement, text)
            if not count:
                return None
        return text

    return change


def replaced(text: str, changes: Mapping[str, str]) -> str | None:
    """None unless the text holds every key."""
    for old, new in changes.items():
        if old not in text:
            return None
        text = text.replace(old, new)
    return text


def read_source(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape") if path.exists() else ""


def write_source(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape")


def snippet(name: str) -> str:
    return "\n" + (Path(__file__).with_name("snippets") / name).read_text()


def blanked(text: str, replacement: str = "") -> str:
    """Keeps the line numbers of error messages right."""
    return replacement + "\n" * text.count("\n")
