"""Runtimes that each run one model on the same inputs, and take turns at it."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.fetched import package
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import Runner, Scenario
from ortsmith.models.cases.values import Value, read_values

OPENVINO = "openvino==2026.5.1"
"""Without its dependencies, so without openvino-telemetry."""
ROUNDS = 9
NS_PER_TURN = 100e6
WARMUPS, FEWEST_RUNS = 2, 3


@dataclass(frozen=True)
class Contender:
    first_output: Value
    time: Callable[[int], list[int]]
    """The nanoseconds of that many runs, after the warm-ups."""


def on_runner(runner: Runner, model: Path, inputs: Path, threads: int) -> Contender:
    """Each turn is a new process."""
    options = SessionOptions(threads=threads)

    def time(runs: int) -> list[int]:
        with runner.run(Scenario(model, [inputs], options=options, warmups=WARMUPS, runs=runs)) as recording:
            return recording.run_ns

    with runner.run(Scenario(model, [inputs], options=options)) as recording:
        return Contender(next(iter(recording.outputs(0).values())), time)


@contextmanager
def on_openvino(model: Path, inputs: Path, threads: int, precision: str) -> Iterator[Contender | str]:
    """Or why it cannot run the model. One process with no network serves every turn, as it is slow to compile."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch) / "outputs"
        arguments = map(str, (package(OPENVINO), model, inputs, precision, threads, outputs))
        command = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "benchmarks.openvino_peer", *arguments]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

            def time(runs: int) -> list[int]:
                print(WARMUPS + runs, file=peer.stdin, flush=True)
                return list(map(int, peer.stdout.readline().split()))[WARMUPS:]

            answer = peer.stdout.readline().strip() or "its process ended"
            yield Contender(read_values(outputs)["first"], time) if answer == "ready" else answer


def take_turns(contenders: Mapping[str, Contender]) -> dict[str, list[float]]:
    """Each one's median of every round, in nanoseconds. All meet the same noise, and none is always first."""
    runs = {
        name: max(FEWEST_RUNS, round(NS_PER_TURN / statistics.median(each.time(FEWEST_RUNS))))
        for name, each in contenders.items()
    }
    names = list(contenders)
    medians: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        for name in names:
            medians[name].append(statistics.median(contenders[name].time(runs[name])))
        names.append(names.pop(0))
    return medians
