"""Writes one target's excluded source tree."""

import shlex
import shutil
from pathlib import Path

from ortsmith import files
from ortsmith.folders import OPERATORS
from ortsmith.job import Job
from ortsmith.layout import clear_stamps
from ortsmith.runtime import buildpy
from ortsmith.runtime.order import Order
from ortsmith.runtime.reducer import reduce_kernels


def run(job: Job) -> None:
    order = Order.of(job)
    tree = job.layout.source(job.subject)
    clear_stamps(job.done)
    # A copy, since edits to links would reach the pristine source. It outlives changes of operators.
    copied = tree / f".source-{job.plan.source.key}"
    if not copied.exists():
        files.remove(tree)
        shutil.copytree(order.sources.root, tree, symlinks=True)
        copied.touch()
    for name, text in reduce_kernels(order).items():
        files.write_text(tree / name, text)
    files.write_text(tree / OPERATORS, order.requirement.operators)
    variables = [f"{name}={order.environment[name]}" for name in (*order.toolchain.variables, *order.script_variables)]
    command = buildpy.command(order, order.requirement.features, Path(), Path(OPERATORS))
    line = shlex.join(["env", *variables, *command, "--build_dir", "build", "--update", "--build", "--parallel"])
    script = tree / "build-reduced.sh"
    files.write_text(script, f'#!/bin/sh\ncd "$(dirname "$0")" || exit\nexec {line} "$@"\n')
    script.chmod(0o755)
