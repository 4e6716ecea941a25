"""Times the shipped models on one device."""

from ortsmith.base.keys import file_digest
from ortsmith.evaluation.bench.history import History
from ortsmith.evaluation.bench.timings import DeviceBenchmarks, ModelBenchmark
from ortsmith.evaluation.bench.trials import Trials, time_training
from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import options_for
from ortsmith.evaluation.runner.runner import Runner
from ortsmith.models.cases.values import describe, read_values
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.shipment import Shipment

ATTEMPTS = 3
"""A busy moment slows one process; a regression slows them all."""


def measure_device(shipment: Shipment, manifest: Manifest, device: Device) -> DeviceBenchmarks:
    """Also adds the figures to the history."""
    settings, hardware = shipment.plan.config.benchmark, device.hardware()
    runner = Runner.of_shipped(shipment, device)
    history = History.of(shipment.results.history, shipment.name, device.name, hardware, settings)
    models = {}
    for slug, model in shipment.plan.models.items():
        ort, inputs = shipment.shipped.model(slug), shipment.results.conversion(model).inputs(0)
        shapes = {name: describe(value) for name, value in read_values(inputs).items()}
        timer, trials = Trials(shipment, runner, slug), []
        for options in options_for(settings, hardware.cores, manifest.features, manifest.models[slug].bytes):
            baseline = history.baseline(slug, shapes, options)
            for _ in range(ATTEMPTS):
                trial = timer.run(options).model_copy(update={"baseline": baseline})
                if not trial.regressed:
                    break
            trials.append(trial)
        transfer = device.transfer_seconds(ort)
        models[slug] = ModelBenchmark(
            name=model.name,
            sha256=manifest.models[slug].original_sha256,
            inputs=shapes,
            transfer_ms=None if transfer is None else round(transfer * 1000, 3),
            trials=tuple(trials),
            training=time_training(shipment, device, model, sorted({trial.options.threads for trial in trials})),
        )
    benchmarks = DeviceBenchmarks(device=device.name, hardware=hardware, models=models)
    history.add(benchmarks, shipment.plan.config.app_version, file_digest(runner.library))
    return benchmarks
