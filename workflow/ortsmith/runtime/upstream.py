"""The plain way: ONNX Runtime's `build.py` compiles every source."""

import logging
import re
import shutil
import subprocess
from pathlib import Path

from ortsmith import files, processes, seals
from ortsmith.errors import OrtsmithError
from ortsmith.folders import OPERATORS
from ortsmith.keys import key_of
from ortsmith.runtime import buildpy
from ortsmith.runtime.linked import Linked
from ortsmith.runtime.order import Order
from ortsmith.runtime.progress import Progress

_NINJA_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")

log = logging.getLogger(__name__)


def build_upstream(order: Order, library: Path) -> Linked:
    features, name = order.requirement.features, order.planned.target.name
    flags = buildpy.feature_flags(order, features)
    key = key_of(order.tools_key, buildpy.command(order, features, Path(), Path())[1:])
    folder = order.plan.cache.objects / f"{name}-upstream-{key}"
    with files.locked(folder):
        if seals.is_sealed(folder) and not seals.is_intact(folder):
            files.remove(folder)
        files.remove(folder / seals.SEAL)  # an interrupted build is for the build tool to finish
        files.write_text(folder / OPERATORS, order.requirement.operators)
        command = buildpy.command(order, features, order.sources.root, folder / OPERATORS)
        _follow([*command, "--build_dir", str(folder), "--update", "--build", f"--parallel={order.compilers}"], order)
        for product in order.toolchain.products(folder / order.settings.config):
            (shutil.copytree if product.is_dir() else shutil.copy)(product, library.with_name(product.name))
        seals.seal(folder)
    return Linked(library, "upstream", tuple(flags))


def _follow(command: list[str], order: Order) -> None:
    name = order.planned.target.name
    progress, output = Progress(name), []
    with subprocess.Popen(
        command, env=order.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            log.debug("%s", line.rstrip())
            output.append(line)
            if status := _NINJA_STATUS.match(line):
                progress.update(int(status[1]), int(status[2]))
    if process.returncode:
        raise OrtsmithError(f"{name}: ONNX Runtime's build.py failed:\n{processes.excerpt(''.join(output))}")
