"""A model's time by operator, from ONNX Runtime's profile."""

import json
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from ortsmith.evaluation.bench.timings import OperatorTime

CONTAINERS = {"If", "Loop", "Scan", "SequenceMap", "BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"}
"""Their time is that of the nodes inside them, and what the profiler spends on those."""
US_PER_MS = 1000


def operator_times(profile: Path, warmups: int) -> tuple[OperatorTime, ...]:
    """Each is the median over the runs after the warm-ups."""
    # ONNX Runtime writes the names of nodes as they are, so a quote in one leaves no JSON.
    try:
        events = json.loads(profile.read_text(encoding="utf-8", errors="replace"), strict=False)
    except ValueError:
        return ()
    runs: list[Counter[str]] = [Counter()]
    nodes = defaultdict(set)
    for event in events:  # in the order in which they ended
        operator = event.get("args", {}).get("op_name")
        if event["name"] == "model_run":
            runs.append(Counter())
        elif event["name"].endswith("_kernel_time") and operator not in CONTAINERS and len(runs) > warmups:
            runs[-1][operator] += event["dur"]
            nodes[operator].add((event["name"], event["args"].get("node_index")))
    medians = {operator: statistics.median(run[operator] for run in runs[warmups:-1]) for operator in nodes}
    whole = sum(medians.values()) or 1
    return tuple(
        OperatorTime(operator=name, nodes=len(nodes[name]), ms=time / US_PER_MS, share=round(time / whole, 4))
        for name, time in sorted(medians.items(), key=lambda item: -item[1])
    )
