"""Say what the next run would redo and why, or what needs an operator.

Without OPERATOR, it also shows what the library's bytes are for. It converts and compiles nothing.
"""

import argparse
from pathlib import Path

from ortsmith.config.load import DEFAULT_CONFIG, load_config
from ortsmith.pipeline.explain.changes import describe_changes
from ortsmith.pipeline.explain.needs import describe_need
from ortsmith.pipeline.explain.sizes import describe_sizes
from ortsmith.pipeline.explain.state import State
from ortsmith.pipeline.planning import make_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("operator", nargs="?", metavar="OPERATOR", help="such as Conv or com.microsoft.FusedConv")
    parser.add_argument(
        "--configfile", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="(default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    state = State(make_plan(load_config([args.configfile])))
    if args.operator is None:
        print(*describe_changes(state), *describe_sizes(state), sep="\n")
    else:
        print(*describe_need(state, args.operator), sep="\n")
    return 0
