"""Times the shipped models on one device."""

from pathlib import Path

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest
from ortsmith.evaluation.bench.history import History
from ortsmith.evaluation.bench.timings import DeviceBenchmarks, ModelBenchmark, Trial
from ortsmith.evaluation.bench.trials import Trials, time_training, training_inputs
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions, options_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.scenarios import Scenarios, TimedInputs
from ortsmith.plan.shipment import Shipment
from ortsmith.tools.environments.stock import stock_library

ATTEMPTS = 3
"""A busy moment slows one process; a regression slows them all."""


def measure_device(shipment: Shipment, manifest: Manifest, device: Device) -> DeviceBenchmarks:
    """Also adds the figures to the history."""
    settings, hardware = shipment.plan.config.benchmark, device.hardware()
    runner = Runner.of_shipped(shipment, device)
    history = History.of(shipment.results.history, shipment.name, device.name, hardware, settings)
    stock, stock_skipped = _stock(shipment)
    models = {}
    for slug, model in shipment.plan.models.items():
        timer, shipped = Trials(shipment, runner, slug), manifest.models[slug]
        options = options_for(settings, hardware.cores, manifest.features, shipped.bytes)
        scenarios = []
        for timed in Scenarios.of(shipment.results.conversion(model)):
            headline = _trial(timer, history, options[0], timed)
            # At once, to meet the same conditions.
            on_stock = timer.on_stock(stock, options[0].threads, timed) if stock else None
            trials = (headline, *(_trial(timer, history, each, timed) for each in options[1:]))
            transfer = device.transfer_seconds(shipment.shipped.model(slug))
            benchmark = ModelBenchmark(
                name=model.name,
                sha256=shipped.original_sha256,
                scenario=timed.name,
                inputs=timed.inputs,
                guessed=timed.guessed,
                transfer_ms=None if transfer is None else round(transfer * 1000, 3),
                trials=trials,
                stock=on_stock,
                operators=timer.operators(headline, timed),
            )
            scenarios.append(benchmark)
        of_the_model = {
            "further_scenarios": tuple(scenarios[1:]),
            "training": time_training(shipment, device, model, sorted({each.threads for each in options})),
            "training_inputs": training_inputs(shipment, model),
        }
        models[slug] = scenarios[0].model_copy(update=of_the_model)
    benchmarks = DeviceBenchmarks(
        device=device.name,
        hardware=hardware,
        models=models,
        stock_library_bytes=stock.stat().st_size if stock else None,
        stock_skipped=stock_skipped,
    )
    history.add(benchmarks, shipment.plan.config.app_version, file_digest(runner.library))
    return benchmarks


def _stock(shipment: Shipment) -> tuple[Path | None, str | None]:
    """The library to compare with, or why the target has none."""
    config = shipment.plan.config
    if not config.benchmark.compare_with_stock:
        return None, None
    try:
        return stock_library(shipment.plan.cache, config.onnxruntime, shipment.target), None
    except OrtsmithError as error:
        return None, str(error).splitlines()[0].rstrip(".:")


def _trial(timer: Trials, history: History, options: SessionOptions, timed: TimedInputs) -> Trial:
    baseline = history.baseline(timer.slug, timed.inputs, options, timed.name)
    for _ in range(ATTEMPTS):
        trial = timer.run(options, timed).model_copy(update={"baseline": baseline})
        if not trial.regressed:
            break
    return trial
