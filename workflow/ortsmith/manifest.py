"""`manifest.json`: what a shipped folder holds, what it was made from, and whether it was seen to work."""

from typing import Literal

from ortsmith.config.models import Level
from ortsmith.config.optimize import Step
from ortsmith.folders import Shipped
from ortsmith.job import Job
from ortsmith.keys import tree_digests
from ortsmith.outcomes import ConvertedModel, Features, Runtime
from ortsmith.placement import ProviderVerdict
from ortsmith.record import Record
from ortsmith.training.records import TrainingVerdict
from ortsmith.tuning.choices import Transformed

Status = Literal["not run", "passed", "failed", "unverified"]


class OutputCheck(Record):
    """One output of a model, at its worst over all cases."""

    name: str
    not_compared: str | None = None
    """Why only its type and shape could be checked, such as `random`."""
    max_error: float | None = None
    """The largest absolute difference from the original model, for numeric outputs."""
    cosine: float | None = None


class ModelVerdict(Record):
    cases: int
    samples: Literal["given", "generated"]
    limits: str
    outputs: tuple[OutputCheck, ...] = ()
    accuracy: float | None = None
    """On the samples' labels."""
    problems: tuple[str, ...] = ()
    onnx_levels: tuple[Level, ...] = ()
    """On a full build, the optimization levels at which the `.onnx` file passed too."""
    training: TrainingVerdict | None = None

    @property
    def status(self) -> Status:
        return "failed" if self.problems else "passed"

    @property
    def max_error(self) -> float | None:
        return max((each.max_error for each in self.outputs if each.max_error is not None), default=None)

    @property
    def cosine(self) -> float | None:
        return min((each.cosine for each in self.outputs if each.cosine is not None), default=None)

    @property
    def caveats(self) -> list[str]:
        """What a pass does not vouch for."""
        return [
            f"output `{output.name}` is {output.not_compared}, so it was not compared by value"
            for output in self.outputs
            if output.not_compared
        ]


class Verification(Record):
    status: Status = "not run"
    reason: str | None = None
    """Why it is `unverified`."""
    device: str | None = None
    emulated: bool = False
    models: dict[str, ModelVerdict] = {}
    """By slug."""
    providers: dict[str, dict[str, ProviderVerdict]] = {}
    """By provider other than the CPU's, and by slug. `status` speaks for the CPU alone."""
    formats: dict[str, "Verification"] = {}
    """Of the static library and each wheel, by file. The fields above are the shared library's, but fail with these."""
    others: tuple["Verification", ...] = ()
    """On the target's other devices. If any device failed, the fields above are of one that did."""

    @property
    def provider_problems(self) -> list[str]:
        problems = (
            f"{provider} is unverified on {each.device}: {verdict.problem}"
            if verdict.unavailable
            else f"{slug} must not use {provider} on {each.device}: {verdict.problem}"
            for each in (self, *self.others)
            for provider, verdicts in each.providers.items()
            for slug, verdict in verdicts.items()
            if verdict.problem
        )
        return list(dict.fromkeys(problems))


class ShippedModel(Record):
    name: str
    file: str
    bytes: int
    original_sha256: str
    original_bytes: int
    inputs: dict[str, str]
    """Digests of all that its conversion depended on."""
    steps: tuple[Step, ...] = ()
    """The transforms applied to it."""


class Manifest(Record):
    """Holds no path of the machine that made it, and no time."""

    format_version: Literal[1] = 1
    target: str
    runtime: Runtime
    features: Features
    style: Literal["Fixed", "Runtime"] | None = None
    """How the models were converted."""
    session_config: dict[str, str] = {}
    """Entries that an application must add to its session options."""
    models: dict[str, ShippedModel]
    """By slug."""
    files: dict[str, str]
    """The SHA-256 of every other file in the folder."""
    verification: Verification = Verification()


def describe_shipped(job: Job, shipped: Shipped) -> Manifest:
    """The manifest of a folder that holds only what is to be shipped, not yet verified."""
    layout = job.layout
    models = {}
    for slug, model in job.plan.models.items():
        converted = ConvertedModel.read(layout.conversion(model).record)
        models[slug] = ShippedModel(
            name=model.name,
            file=shipped.model(slug).relative_to(shipped.folder).as_posix(),
            bytes=shipped.model(slug).stat().st_size,
            original_sha256=converted.sha256,
            original_bytes=converted.original_bytes,
            inputs=model.ingredients,
            steps=Transformed.at(layout.conversion(model).transforms).steps.get(job.subject, ()),
        )
    digests = tree_digests(shipped.folder)
    return Manifest(
        target=job.subject,
        runtime=Runtime.read(layout.runtime(job.subject, job.runtime_key).record),
        features=job.requirement.features,
        style=job.plan.config.convert.style,
        session_config=session_config(job),
        models=models,
        files=digests,
    )


def session_config(job: Job) -> dict[str, str]:
    config = job.plan.config
    version = tuple(map(int, config.onnxruntime.split(".")))
    if config.convert.style == "Runtime" and version >= (1, 30):
        return {"session.enable_saved_runtime_optimizations": "1"}
    return {}
