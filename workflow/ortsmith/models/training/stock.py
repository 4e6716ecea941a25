"""Has the stock training wheel make the training graphs, and train with them."""

import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.models.graph.sessions import reason
from ortsmith.plan.training import Course
from ortsmith.tools.environments.training import ensure_training

SCRIPT = Path(__file__).with_name("stock_script.py")


def run_stock_wheel(
    request: Mapping[str, object], folder: Path, cache: Cache, where: str
) -> tuple[tuple[str, ...], Course]:
    """Returns a step's inputs and the losses. The script says what it reads and writes in `folder`."""
    environment = ensure_training(cache)
    (folder / "request.json").write_text(json.dumps(request), encoding="utf-8")
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"PYTHONPATH": str(environment.packages), "ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}
    command: processes.Command = [environment.python, "-B", "-s", "-P", SCRIPT]
    processes.run(command, f"{where}: the stock training wheel crashed", cwd=folder, env=variables)
    answer = json.loads((folder / "answer.json").read_bytes())
    if "error" in answer:
        raise OrtsmithError(f"{where}: {_explained(answer['doing'], answer['error'])}")
    course = Course.model_validate(answer["course"])
    if not all(map(math.isfinite, course.in_order)):
        raise OrtsmithError(
            f"{where}: on the stock training wheel the loss is NaN or infinite, so nothing could be verified. "
            "Lower `learning_rate`, or give real batches as `samples`."
        )
    return tuple(answer["inputs"]), course


def _explained(doing: str, error: str) -> str:
    if missing := re.search(r"gradient builder has not been registered: (\w+)(?: for node (\S+))?", error):
        node = f" (node `{missing[2]}`)" if missing[2] else ""
        return (
            f"ONNX Runtime has no gradient for `{missing[1]}`{node}. "
            "Set `trainable` to weights after it or `output` to a value before it, or export the model without it."
        )
    return f"the stock training wheel cannot {doing}: {reason(Exception(error))}."
