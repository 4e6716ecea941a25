"""Writes one target's excluded source tree."""

import shlex
from pathlib import Path

from ortsmith.base import seals
from ortsmith.base.keys import key_of
from ortsmith.pipeline.job import Job
from ortsmith.pipeline.publishing.ledger import Ledger
from ortsmith.plan.requirement import OPERATORS
from ortsmith.runtime import buildpy
from ortsmith.runtime.edits.edit import apply_edits, read_source, write_source
from ortsmith.runtime.edits.own_kernels import own_sources
from ortsmith.runtime.edits.registry import FIXES
from ortsmith.runtime.reducer import reduce_kernels
from ortsmith.runtime.request import BuildRequest


def source(job: Job) -> None:
    request = BuildRequest.of(job.shipment)
    tree, root = job.results.source(job.wildcard), request.sources.root
    pristine, exclusion = Ledger.of_source(job.results, job.wildcard), Ledger.of_exclusion(job.results, job.wildcard)
    exclusion.withdraw()
    fixable = {edit.file: read_source(root / edit.file) for edit in FIXES if (root / edit.file).exists()}
    reduced = apply_edits(FIXES, root, request.requirement, fixable | reduce_kernels(request)).texts
    reduced |= own_sources(request.requirement)
    # A copy, since edits to links would reach the cached source. It outlives changes of operators.
    marker = job.done.with_name(f"source-{key_of(root.parent.name, sorted(reduced))}")
    if marker not in pristine.files() or not pristine.is_whole():
        with pristine.replacing() as draft:
            for name in set(seals.names_below(root)) - reduced.keys():
                draft.copy(root / name, tree / name)
            draft.write_text(marker, "")

    variables = [
        f"{name}={request.environment[name]}" for name in (*request.toolchain.variables, *request.script_variables)
    ]
    command = buildpy.command(request, request.requirement.features, Path(), Path(OPERATORS))
    line = shlex.join(["env", *variables, *command, "--build_dir", "build", "--update", "--build", "--parallel"])
    script = tree / "build-reduced.sh"
    with exclusion.replacing() as draft:
        for name, text in (reduced | {OPERATORS: request.requirement.operators}).items():
            write_source(draft.at(tree / name), text)
        if request.platform.has_upstream_engine:
            draft.write_text(script, f'#!/bin/sh\ncd "$(dirname "$0")" || exit\nexec {line} "$@"\n')
            draft.at(script).chmod(0o755)
        draft.write_text(job.done, "")
