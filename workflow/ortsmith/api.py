"""All that other programs may import. The rest of the package changes freely."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ortsmith.base import host
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.config.load import DEFAULT_CONFIG, load_config
from ortsmith.pipeline.job import store_plan
from ortsmith.pipeline.planning import make_plan
from ortsmith.plan.manifest import Manifest, Verification
from ortsmith.plan.results import Results

__all__ = ["PROJECT", "Manifest", "OrtsmithError", "Verification", "verify_emulated"]


def verify_emulated(target: str, processor: str, configfile: str | Path = DEFAULT_CONFIG) -> Verification:
    """Verifies a built target under qemu, as that processor. Call it from the project's folder."""
    plan = make_plan(load_config([Path(configfile)]))
    if target not in plan.targets or not Results(plan).ship_stamp(target).exists():
        raise OrtsmithError(f"{target} is not built for {configfile}. Add it to `targets`, and run the `build` target.")
    with tempfile.TemporaryDirectory(prefix="ortsmith-") as scratch:
        # In a process of its own, so that the converter's packages stay out of the caller's.
        record, log = Path(scratch, "verification.json"), Path(scratch, "log")
        command = [sys.executable, "-P", "-m", "ortsmith.pipeline.worker", str(store_plan(plan)), "verify_emulated"]
        command += [str(record), str(log), f"{target} {processor}", f"--threads={host.usable_cores()}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise OrtsmithError(done.stderr.partition("\nLog: ")[0].strip().removeprefix("error: "))
        return Verification.read(record)
