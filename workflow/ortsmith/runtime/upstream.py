"""The plain way: ONNX Runtime's `build.py` compiles every source."""

import logging
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ortsmith.base import files, locks, processes, seals
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.plan.requirement import OPERATORS
from ortsmith.runtime import buildpy
from ortsmith.runtime.edits.edit import apply_edits, write_source
from ortsmith.runtime.edits.own_kernels import own_sources
from ortsmith.runtime.edits.registry import FIXES
from ortsmith.runtime.progress import Progress
from ortsmith.runtime.request import BuildRequest, Linked

_NINJA_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")

log = logging.getLogger(__name__)


def build_upstream(request: BuildRequest, library: Path) -> Linked:
    features, name = request.requirement.features, request.planned.target.name
    flags = buildpy.feature_flags(request, features)
    fixed = apply_edits(FIXES, request.sources.root, request.requirement, own_sources(request.requirement))
    key = key_of(request.tools_key, fixed.texts, buildpy.command(request, features, Path(), Path())[1:])
    folder = request.plan.cache.objects / f"{name}-upstream-{key}"
    with locks.locked(folder):
        if seals.is_sealed(folder) and not seals.is_intact(folder):
            files.remove(folder)
        files.remove(folder / seals.SEAL)  # an interrupted build is for the build tool to finish
        files.write_text(folder / OPERATORS, request.requirement.operators)
        root = request.sources.root
        if fixed.texts:
            root = seals.ensure_folder(folder / "source", partial(_copy_with, root, fixed.texts))
        command = buildpy.command(request, features, root, folder / OPERATORS)
        _follow(
            [*command, "--build_dir", str(folder), "--update", "--build", f"--parallel={request.compilers}"], request
        )
        for product in request.toolchain.products(folder / request.settings.config):
            (shutil.copytree if product.is_dir() else shutil.copy)(product, library.with_name(product.name))
        seals.seal(folder)
    return Linked(library, "upstream", tuple(flags), fixed.outcomes)


def _copy_with(root: Path, texts: Mapping[str, str], copy: Path) -> None:
    for name in seals.names_below(root):
        files.copy(root / name, copy / name)
    for name, text in texts.items():
        write_source(copy / name, text)


def _follow(command: list[str], request: BuildRequest) -> None:
    name = request.planned.target.name
    progress, output = Progress(name), []
    with subprocess.Popen(
        command, env=request.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            log.debug("%s", line.rstrip())
            output.append(line)
            if status := _NINJA_STATUS.match(line):
                progress.update(int(status[1]), int(status[2]))
    if process.returncode:
        raise OrtsmithError(f"{name}: ONNX Runtime's build.py failed:\n{processes.excerpt(''.join(output))}")
