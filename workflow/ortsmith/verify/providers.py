"""Runs a model on another provider than the CPU's, or loaded another way: is it right, and where did it run?"""

from dataclasses import replace

from ortsmith.devices import Device
from ortsmith.job import Job
from ortsmith.manifest import Manifest
from ortsmith.placement import Placement, ProviderVerdict
from ortsmith.verify.options import SessionOptions
from ortsmith.verify.runner import ProviderUnavailable, RunError, Runner, Scenario
from ortsmith.verify.verdicts import verify_model


def verify_providers(job: Job, manifest: Manifest, device: Device) -> dict[str, dict[str, ProviderVerdict]]:
    """By provider that the library has, and by slug."""
    runner = Runner.of_shipped(job, device, manifest.session_config)
    return {
        provider: {slug: try_options(job, runner, slug, SessionOptions(provider=provider)) for slug in job.plan.models}
        for provider in manifest.features.providers
    }


def try_options(job: Job, runner: Runner, slug: str, options: SessionOptions) -> ProviderVerdict:
    model, runner = job.plan.models[slug], replace(runner, imposed=options)
    ort, conversion = job.layout.shipped(job.subject).model(slug), job.layout.conversion(model)
    placement = None
    if options.provider != "cpu":
        try:
            with runner.run(Scenario(ort, [conversion.inputs(0)], profile=True)) as recording:
                placement = Placement.of_profile(next(recording.folder.glob("profile_*.json")))
        except RunError as error:
            return ProviderVerdict(
                problem=" ".join(str(error).split()), unavailable=isinstance(error, ProviderUnavailable)
            )
    problems = verify_model(runner, ort, conversion, model.settings.tolerance).problems
    return ProviderVerdict(placement=placement, problem=problems[0] if problems else None)
