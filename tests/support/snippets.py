"""The fenced blocks of the manual."""

import re
import shlex
import textwrap
from dataclasses import dataclass

import pytest

from ortsmith.base import processes
from ortsmith.base.package import PROJECT

PAGES = [PROJECT / "README.md", PROJECT / "config/README.md", *sorted(PROJECT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^( *)(```+|~~~+) *(\S*).*\n((?s:.*?))^\1\2$", re.MULTILINE)
C_PROGRAM = """
#include <onnxruntime_c_api.h>
#include <stdio.h>
#if __has_include(<onnxruntime_models.h>)
#include <onnxruntime_models.h>
#endif

int main(void) {
  const OrtApi* ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  if (ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "docs", &env) || ort->CreateSessionOptions(&options)) return 2;
  OrtStatus* status = ({ %s });
  if (status) puts(ort->GetErrorMessage(status));
  return status != NULL;
}
"""


@dataclass(frozen=True)
class Snippet:
    where: str
    language: str
    text: str

    @property
    def commands(self):
        """The words of each simple command of a shell block."""
        lines = self.text.replace("\\\n", " ").splitlines()
        if self.language == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        commands = []
        for line in lines:
            commands.append([])
            for word in shlex.split(line, comments=True):
                if word in ("&&", "|"):
                    commands.append([])
                else:
                    commands[-1].append(word)
        return [command for command in commands if command]

    def compile_c(self, shipped, folder):
        """As statements in `main`, the last of which gives a status. Returns the program."""
        (folder / "main.c").write_text(C_PROGRAM % self.text)
        flags = [f"-I{shipped}/include", f"-L{shipped}/lib", f"-Wl,-rpath,{shipped}/lib", "-lonnxruntime"]
        command = ["cc", "-Werror", "main.c", *shipped.glob("models/langid.c"), *flags, "-o", "main"]
        processes.run(command, f"{self.where} does not compile", cwd=folder)
        return folder / "main"


def snippets_in(text, page):
    for found in _BLOCK.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Snippet(f"{page}:{line}", found[3] or "text", textwrap.dedent(found[4]) if found[1] else found[4])


SNIPPETS = [each for page in PAGES for each in snippets_in(page.read_text(encoding="utf-8"), page.relative_to(PROJECT))]


def each_snippet(*languages, having=""):
    """Runs a test with each such block as its `snippet`."""
    chosen = [each for each in SNIPPETS if each.language in languages and having in each.text]
    assert chosen, f"the manual has no block of {languages} with `{having}`"
    return pytest.mark.parametrize("snippet", chosen, ids=lambda each: each.where)


def programs_in(readme, language):
    """Those of a shipped folder's README, one for each model."""
    return [each.text for each in snippets_in(readme.read_text(encoding="utf-8"), readme) if each.language == language]
