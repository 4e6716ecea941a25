"""What ortsmith ships, against the stock wheel's library and OpenVINO on the original models."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.contenders import Contender, on_openvino, on_runner, take_turns
from benchmarks.fetched import exported
from benchmarks.project import CORES, Project
from benchmarks.workloads import COMPARED, MOBILE, TEXT, TIMM, VAD, VISION, WHISPER, Models
from ortsmith.config.optimize import describe_steps
from ortsmith.evaluation.devices.local import LocalDevice
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.models.cases.values import describe, read_values
from ortsmith.models.origin.fetch import model_file
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.results import Results
from ortsmith.tools.environments.stock import stock_library
from ortsmith.tools.sources.prepare import ensure_sources

TOKENS = 64
THREADS = (1, 2)
PEERS = {"openvino float32": "f32", "openvino bfloat16": "bf16"}
RIVALS = {"default": "openvino float32", "auto": "openvino bfloat16"}
Row = dict[str, object]


@dataclass(frozen=True)
class Built:
    results: Results
    target: str
    manifest: Manifest

    @classmethod
    def of(cls, folder: Path, models: Models) -> "Built":
        project = Project(folder, exceptions=True)
        project.configure(models)
        project.run("verify")
        results = project.results
        return cls(results, project.target, Manifest.read(results.shipped(project.target).manifest))

    @property
    def runner(self) -> Runner:
        program = self.results.runtime(self.target, self.manifest.runtime.key).runner
        return Runner(LocalDevice(), program, self.results.shipped(self.target).library)

    def model(self, name: str) -> Path:
        return self.results.shipped(self.target).model(name)


def run(work: Path, names: Sequence[str] = COMPARED, auto: bool = False) -> Iterator[Row]:
    models = {name: _settings(name) for name in names}
    ours = {"default": Built.of(work / "stock/default", models)}
    if auto:
        ours["auto"] = Built.of(work / "stock/auto", _tuned(models, ours["default"].results, work / "stock/samples"))
    plan = ours["default"].results.plan
    stock = replace(ours["default"].runner, library=stock_library(plan.cache, plan.config.onnxruntime))
    libraries = {"stock": stock.library} | {kind: built.runner.library for kind, built in ours.items()}
    yield {"case": "library bytes", **{kind: library.stat().st_size for kind, library in libraries.items()}}
    for kind, built in ours.items():
        for name, verdict in built.manifest.verification.models.items():
            steps, status = built.manifest.models[name].steps, built.manifest.verification.status_of(name)
            judged = {"verdict": status, "lowest cosine": verdict.cosine, "cases": verdict.cases}
            yield {"case": name, "shipped": kind, "steps": describe_steps(steps), **judged}
    for threads in (count for count in THREADS if count <= CORES):
        rows = {}
        for name in names:
            rows[name] = _compared(name, threads, stock, ours)
            yield rows[name]
        for case, members in (("all", names), ("mobile convolutional", [name for name in names if name in MOBILE])):
            if members:
                yield {
                    "case": f"geometric mean, {case}",
                    "threads": threads,
                    **geometric_means([rows[n] for n in members]),
                }


def _settings(name: str) -> dict[str, object]:
    if name in TIMM:
        return {"path": str(exported(*TIMM[name]))}
    shapes = {each: [1, TOKENS] for each in ("input_ids", "attention_mask", "token_type_ids")}
    return (VISION | VAD | WHISPER | {"minilm": TEXT["minilm"] | {"shapes": shapes}})[name]


def _tuned(models: Models, default: Results, folder: Path) -> Models:
    from benchmarks import samples  # needs envs/benchmarks.txt

    makers = {
        "magika": lambda: samples.file_bytes(ensure_sources(default.plan).root),
        "ocr": samples.text_lines,
        "vad": lambda: samples.speech(model_file(default.plan.models["vad"], default.plan)),
        "minilm": lambda: samples.sentences(TOKENS),
        "whisper": samples.spectrograms,
    } | dict.fromkeys(TIMM, samples.photographs)
    settings = {"optimize": "auto", "tolerance": {"min_cosine": 0.99}}
    return {
        name: each | settings | {"samples": samples.store(makers[name](), folder / name)}
        for name, each in models.items()
    }


def _compared(name: str, threads: int, stock: Runner, ours: dict[str, Built]) -> Row:
    results = ours["default"].results
    original = model_file(results.plan.models[name], results.plan)
    # Real inputs where there are some, since the cosines mean little on others.
    results = ours.get("auto", ours["default"]).results
    inputs = results.conversion(results.plan.models[name]).inputs(0)
    contenders = {"stock": on_runner(stock, original, inputs, threads)}
    contenders |= {kind: on_runner(built.runner, built.model(name), inputs, threads) for kind, built in ours.items()}
    with ExitStack() as stack:
        peers = {peer: stack.enter_context(on_openvino(original, inputs, threads, its)) for peer, its in PEERS.items()}
        contenders |= {peer: each for peer, each in peers.items() if isinstance(each, Contender)}
        medians = take_turns(contenders)

    def speedup(kind: str, over: str) -> float:
        return round(statistics.median(b / a for a, b in zip(medians[kind], medians[over], strict=True)), 3)

    others = [kind for kind in contenders if kind != "stock"]
    return {
        "case": name,
        "threads": threads,
        "inputs": {key: describe(value) for key, value in read_values(inputs).items()},
        "ms": {kind: round(statistics.median(times) / 1e6, 4) for kind, times in medians.items()},
        "over stock": {kind: speedup(kind, "stock") for kind in others},
        "over openvino": {kind: speedup(kind, RIVALS[kind]) for kind in ours if RIVALS[kind] in medians},
        "cosine": {kind: _cosine(contenders[kind], contenders["stock"]) for kind in others},
        "not run": {peer: why for peer, why in peers.items() if isinstance(why, str)},
    }


def _cosine(one: Contender, other: Contender) -> float:
    first, second = (np.asarray(each.first_output, np.float64).ravel() for each in (one, other))
    return round(float(first @ second / np.linalg.norm(first) / np.linalg.norm(second)), 6)


def geometric_means(rows: Sequence[Row]) -> Row:
    """Each over the models that its runtimes ran, which `models` counts."""
    means: Row = {}
    for figure in ("over stock", "over openvino"):
        kinds = dict.fromkeys(kind for row in rows for kind in row[figure])
        ratios = {kind: [row[figure][kind] for row in rows if kind in row[figure]] for kind in kinds}
        means[figure] = {
            kind: {"mean": round(statistics.geometric_mean(each), 3), "lowest": min(each), "models": len(each)}
            for kind, each in ratios.items()
        }
    return means
