"""A model's time by operator, from ONNX Runtime's profile."""

import json
import statistics
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from ortsmith.evaluation.bench.timings import OperatorTime

Event = dict[str, Any]
US_PER_MS = 1000


def operator_times(profile: Path, warmups: int) -> tuple[OperatorTime, ...]:
    """Each is the median over the runs after the warm-ups."""
    # ONNX Runtime writes the names of nodes as they are, so a quote in one leaves no JSON.
    try:
        events = json.loads(profile.read_text(encoding="utf-8", errors="replace"), strict=False)
    except ValueError:
        return ()
    runs: list[list[Event]] = [[]]
    for event in events:  # in the order in which they ended
        if event["name"] == "model_run":
            runs.append([])
        elif event["name"].endswith("_kernel_time") and "op_name" in event["args"]:
            runs[-1].append(event)
    timed = runs[warmups:-1]
    nodes = defaultdict(set)
    for event in (event for run in timed for event in run):
        nodes[event["args"]["op_name"]].add((event["name"], event["args"].get("node_index")))
    totals = list(map(_own_times, timed))
    medians = {operator: statistics.median(total[operator] for total in totals) for operator in nodes}
    whole = sum(medians.values()) or 1
    return tuple(
        OperatorTime(operator=name, nodes=len(nodes[name]), ms=time / US_PER_MS, share=round(time / whole, 4))
        for name, time in sorted(medians.items(), key=lambda item: -item[1])
    )


def _own_times(run: list[Event]) -> Counter[str]:
    """In microseconds. An If or a Loop does not count the nodes that it runs, which end just before it."""
    totals: Counter[str] = Counter()
    outermost: dict[int, list[Event]] = defaultdict(list)
    for event in run:
        own, ended = event["dur"], outermost[event["tid"]]
        while ended and ended[-1]["ts"] >= event["ts"]:
            own -= ended.pop()["dur"]
        ended.append(event)
        totals[event["args"]["op_name"]] += max(0, own)
    return totals
