"""Turn the codes in an error message of a trimmed library back into text."""

import argparse
import re
import sys
from pathlib import Path

from pydantic import ValidationError

from ortsmith.base.errors import OrtsmithError
from ortsmith.plan.messages import CODE, MESSAGES, Messages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shipped", type=Path, metavar="FOLDER", help="the library's folder, like results/linux-x86_64")
    parser.add_argument("text", nargs="*", metavar="TEXT", help="a message or a code (default: standard input)")


def run(args: argparse.Namespace) -> int:
    try:
        messages = Messages.read(args.shipped / MESSAGES)
    except (OSError, ValidationError) as error:
        raise OrtsmithError(
            f"{args.shipped} holds no whole `{MESSAGES}`. Name the folder of a target built with `trim: messages`."
        ) from error
    text = " ".join(args.text) or sys.stdin.buffer.read().decode(errors="replace")
    text = re.sub(r"^\s*\[?E?([0-9a-f]{8})\]?\s*$", lambda bare: f"[E{bare[1].lower()}]", text, flags=re.IGNORECASE)
    meanings = {code: messages.meanings(int(code, 16)) for code in CODE.findall(text)}
    if not meanings:
        raise OrtsmithError("The text holds no code. One looks like `[E1a2b3c4d]`.")
    print(CODE.sub(lambda code: " or ".join(meanings[code[1]]) or code[0], text.rstrip()))
    if unknown := [code for code, found in meanings.items() if not found]:
        raise OrtsmithError(f"[E{unknown[0]}] is not a code of this library. Name the folder that it was shipped from.")
    return 0
