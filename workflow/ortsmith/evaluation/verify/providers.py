"""Runs a model on another provider than the CPU's, or loaded another way: is it right, and where did it run?"""

from dataclasses import replace

from ortsmith.evaluation.devices.device import Device
from ortsmith.evaluation.runner.options import SessionOptions
from ortsmith.evaluation.runner.runner import ProviderUnavailable, RunError, Runner, Scenario
from ortsmith.evaluation.verify.verdicts import Subject, whole_problems
from ortsmith.plan.manifest import Manifest
from ortsmith.plan.placement import Placement, ProviderVerdict
from ortsmith.plan.shipment import Shipment


def verify_providers(shipment: Shipment, manifest: Manifest, device: Device) -> dict[str, dict[str, ProviderVerdict]]:
    """By provider that the library has, and by slug."""
    runner = Runner.of_shipped(shipment, device)
    return {
        provider: {
            slug: try_options(shipment, runner, slug, SessionOptions(provider=provider))
            for slug in shipment.plan.models
        }
        for provider in manifest.features.providers
    }


def try_options(shipment: Shipment, runner: Runner, slug: str, options: SessionOptions) -> ProviderVerdict:
    model, runner = shipment.plan.models[slug], replace(runner, imposed=options)
    ort, conversion = shipment.shipped.model(slug), shipment.results.conversion(model)
    placement = None
    if options.provider != "cpu":
        try:
            with runner.run(Scenario(ort, [conversion.inputs(0)], profile=True)) as recording:
                placement = Placement.of_profile(next(recording.folder.glob("profile_*.json")))
        except RunError as error:
            return ProviderVerdict(
                problem=" ".join(str(error).split()), unavailable=isinstance(error, ProviderUnavailable)
            )
    problems = whole_problems(runner, Subject.of(shipment, slug))
    return ProviderVerdict(placement=placement, problem=problems[0] if problems else None)
