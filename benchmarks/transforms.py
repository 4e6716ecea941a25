"""`optimize: auto` against stock conversion on the upstream recipe's library."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import samples
from benchmarks.latency import ROUNDS
from benchmarks.project import Project, Recipe
from benchmarks.workloads import TEXT, VAD, VISION, Models
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.optimize import describe_steps
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import RunError, Runner, Scenario
from ortsmith.models.origin.fetch import model_file
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.plan import Plan
from ortsmith.tools.environments.stock import stock_library
from ortsmith.tools.sources.prepare import ensure_sources

MODELS: Models = VISION | VAD | {"minilm": TEXT["minilm"]}
TIMED_CASES = 8
NS_PER_ROUND = 100e6


def run(work: Path, upstream: Sequence[Path] = ()) -> Iterator[dict[str, object]]:
    """`upstream` are libraries that the recipe has built before. Without them, it builds one."""
    stock, tuned = Project(work / "stock", exceptions=True), Project(work / "auto", exceptions=True)
    stock.configure(MODELS)
    stock.run("operators")
    tuned.configure(_with_samples(stock, work / "samples"))
    cost = tuned.run("verify")
    if not upstream:
        recipe = Recipe(stock, work)
        recipe.build()
        upstream = [recipe.library]

    results, theirs = tuned.results, stock.results
    shipped = results.shipped(tuned.target)
    manifest, target = Manifest.read(shipped.manifest), results.plan.targets[tuned.target].target
    ours = Runner(LocalDevice(), results.runtime(tuned.target, manifest.runtime.key).runner, shipped.library)
    speedups = []
    for slug, model in results.plan.models.items():
        cases = [results.conversion(model).inputs(case) for case in range(TIMED_CASES)]
        stock_ort = theirs.conversion(theirs.plan.models[slug]).ort(target.family)
        baseline = _able_runner(ours, upstream, Scenario(stock_ort, cases[:1]))
        row = _latencies((ours, shipped.model(slug)), (baseline, stock_ort), cases)
        speedups.append(row["speedup"])
        verdict = manifest.verification.models[slug]
        steps = describe_steps(manifest.models[slug].steps)
        yield {"case": slug, "steps": steps, "cosine": verdict.cosine, "held out": verdict.cases, **row}
        if slug == "minilm":
            size = shipped.model(slug).stat().st_size + shipped.library.stat().st_size
            stock_size = stock_ort.stat().st_size + baseline.library.stat().st_size
            yield {"case": "minilm bytes", "bytes": size, "stock": stock_size, "ratio": round(size / stock_size, 3)}
            yield from _loading(ours, shipped.model(slug), model_file(model, results.plan), cases, results.plan)
    yield {"case": "all", "speedup": round(statistics.geometric_mean(speedups), 3), "run s": round(cost.wall_s)}


def _with_samples(stock: Project, folder: Path) -> Models:
    plan = stock.results.plan
    made = {
        "magika": samples.file_bytes(ensure_sources(plan).root),
        "ocr": samples.text_lines(),
        "vad": samples.speech(model_file(plan.models["vad"], plan)),
        "minilm": samples.sentences(),
    }
    settings = {"optimize": "auto", "tolerance": {"min_cosine": 0.99}}
    return {
        name: each | settings | {"samples": samples.store(made[name], folder / name)} for name, each in MODELS.items()
    }


def _able_runner(ours: Runner, libraries: Sequence[Path], scenario: Scenario) -> Runner:
    for library in libraries:
        runner = Runner(ours.device, ours.program, library)
        try:
            with runner.run(scenario):
                return runner
        except RunError:
            continue
    raise OrtsmithError(f"No upstream library runs {scenario.model}.")


def _latencies(ours: tuple[Runner, Path], stock: tuple[Runner, Path], cases: list[Path]) -> dict[str, float]:
    """They take turns, so that both meet the same noise. The speedup is the median over the rounds."""

    def nanoseconds(runner: Runner, model: Path, runs: int) -> float:
        with runner.run(Scenario(model, cases, warmups=2, runs=runs)) as recording:
            times = recording.run_ns
        return statistics.mean(statistics.median(times[start : start + runs]) for start in range(0, len(times), runs))

    runs = max(3, round(NS_PER_ROUND / len(cases) / nanoseconds(*stock, 3)))
    rounds = [(nanoseconds(*ours, runs), nanoseconds(*stock, runs)) for _ in range(ROUNDS)]
    mine, theirs = (round(statistics.median(times) / 1e6, 4) for times in zip(*rounds, strict=True))
    return {"ms": mine, "stock ms": theirs, "speedup": round(statistics.median(b / a for a, b in rounds), 3)}


def _loading(ours: Runner, ort: Path, onnx: Path, cases: list[Path], plan: Plan) -> Iterator[dict[str, object]]:
    """The wheel's own library runs in the same runner, so that Python's memory does not count against it."""
    wheel = Runner(ours.device, ours.program, stock_library(plan.cache, plan.config.onnxruntime))
    for name, runner, scenario in (
        (".onnx on the stock wheel", wheel, Scenario(onnx, cases)),
        ("auto, by path", ours, Scenario(ort, cases)),
        ("auto, mapped", ours, Scenario(ort, cases, options=SessionOptions(loading="mapped"))),
    ):
        figures = []
        for _ in range(5):
            with runner.run(scenario) as recording:
                figures.append((recording.load_ns / 1e6, recording.peak_bytes / 1e6))
        load_ms, peak_mb = (round(statistics.median(each), 1) for each in zip(*figures, strict=True))
        yield {"case": f"minilm loading: {name}", "load ms": load_ms, "peak MB": peak_mb}
