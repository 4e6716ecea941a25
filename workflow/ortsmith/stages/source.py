"""Writes one target's excluded source tree."""

import shlex
from pathlib import Path

from ortsmith import seals
from ortsmith.folders import OPERATORS
from ortsmith.job import Job
from ortsmith.publishing.ledger import Ledger
from ortsmith.runtime import buildpy
from ortsmith.runtime.order import Order
from ortsmith.runtime.reducer import reduce_kernels


def run(job: Job) -> None:
    order = Order.of(job)
    tree, root = job.layout.source(job.subject), order.sources.root
    pristine, exclusion = Ledger.of_source(job.layout, job.subject), Ledger.of_exclusion(job.layout, job.subject)
    exclusion.withdraw()
    reduced = reduce_kernels(order)
    # A copy, since edits to links would reach the cached source. It outlives changes of operators.
    marker = job.done.with_name(f"source-{root.parent.name}")
    if marker not in pristine.files() or not pristine.is_whole():
        with pristine.replacing() as draft:
            for name in set(seals.names_below(root)) - reduced.keys():
                draft.copy(root / name, tree / name)
            draft.write_text(marker, "")

    variables = [f"{name}={order.environment[name]}" for name in (*order.toolchain.variables, *order.script_variables)]
    command = buildpy.command(order, order.requirement.features, Path(), Path(OPERATORS))
    line = shlex.join(["env", *variables, *command, "--build_dir", "build", "--update", "--build", "--parallel"])
    script = tree / "build-reduced.sh"
    with exclusion.replacing() as draft:
        for name, text in (reduced | {OPERATORS: order.requirement.operators}).items():
            draft.write_text(tree / name, text)
        draft.write_text(script, f'#!/bin/sh\ncd "$(dirname "$0")" || exit\nexec {line} "$@"\n')
        draft.at(script).chmod(0o755)
        draft.write_text(job.done, "")
