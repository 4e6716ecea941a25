"""What `optimize: auto` chose and why, in a file to commit, and whether that still holds."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import key_of
from ortsmith.base.records import Record
from ortsmith.config.optimize import Objective, Step, describe_steps
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.results import Results


class Candidate(Record):
    """A figure is missing where the candidate was dropped before it was measured."""

    steps: tuple[Step, ...]
    model_bytes: int | None = None
    kernel_bytes: int | None = None
    """Of the runtime's kernels that it needs and the models without `auto` do not."""
    operators_added: tuple[str, ...] = ()
    """Over the model with no transform."""
    latency_ms: float | None = None
    max_error: float | None = None
    cosine: float | None = None
    top1: float | None = None
    accuracy: float | None = None
    rejected: str | None = None

    @property
    def name(self) -> str:
        return describe_steps(self.steps)

    @property
    def total_bytes(self) -> int:
        return (self.model_bytes or 0) + (self.kernel_bytes or 0)


class Choice(Record):
    steps: tuple[Step, ...]
    key: str
    """Covers the model, its samples and the settings that the search followed."""
    devices: str | None
    """Covers `devices`, if none of them did the timing: a new one is a reason to search again."""
    objective: Objective
    timed_on: str
    timed_inputs: str | None = None
    """None in a choice of an earlier version."""
    host_timings: bool
    """The target had no device, so the host's own runtime was timed."""
    judged_on: str
    notes: tuple[str, ...] = ()
    candidates: tuple[Candidate, ...]

    def holds_for(self, model: PlannedModel, plan: Plan) -> bool:
        return self.key == choice_key(model, plan) and self.devices in (None, devices_key(plan))

    @property
    def caveats(self) -> list[str]:
        rests = self.host_timings and self.objective == "latency"
        return [*self.notes, *(["the choice rests on host timings, since the target had no device"] if rests else [])]


class Choices(Record):
    """Of one model."""

    format_version: Literal[1] = 1
    targets: dict[str, Choice] = {}

    @classmethod
    def of(cls, model: PlannedModel, results: Results) -> Self:
        path = results.choices(model.slug)
        try:
            return cls.read(path)
        except FileNotFoundError:
            return cls()
        except ValidationError as error:
            raise OrtsmithError(
                f"{path} is damaged, or has a merge conflict. Restore it, or delete it to search again."
            ) from error

    def undecided(self, model: PlannedModel, plan: Plan) -> list[str]:
        """The plan's targets that need a search."""
        decided = {name for name, choice in self.targets.items() if choice.holds_for(model, plan)}
        return [name for name in plan.targets if name not in decided]


class Transformed(Record):
    """What was done to a model with `optimize`, kept beside its conversion."""

    steps: dict[str, tuple[Step, ...]] = {}
    """By target."""
    float_share: dict[str, float] = {}
    """By target with a lossy step: the share of the weights that stay in float32."""
    choices: Choices = Choices()

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls.read(path) if path.exists() else cls()


def choice_key(model: PlannedModel, plan: Plan) -> str:
    """Leaves out paths, Python's version and ortsmith's own, so that a choice serves every checkout."""
    config, settings = plan.config, model.settings
    digests = {
        name: model.ingredients.get(name) for name in ("model", "external data", "samples", *settings.read_files)
    }
    names = {"sha256", "data_sha256", "shapes", "tolerance", "optimize", "convert", "state", "preprocess"}
    followed = settings.model_dump(include=names, exclude_defaults=True)
    for name, timed in list(settings.scenarios.items())[:1]:  # the search times no other
        inputs = timed.model_dump(include={"shapes", "context"})
        followed["scenario"] = inputs, model.ingredients.get(f"samples of {name}")
    build = config.build.model_dump(include={"contrib_ops", "kind"}, exclude_defaults=True)
    convert = config.convert.model_dump(exclude_defaults=True)
    return key_of(digests, followed, config.onnxruntime, convert, build, min(config.benchmark.threads))


def devices_key(plan: Plan) -> str:
    return key_of(sorted(plan.config.devices))


def unstamped(results: Results) -> list[PlannedModel]:
    """The models with `auto` that the search has yet to look at."""
    models = results.plan.models.values()
    return [model for model in models if model.settings.auto and not results.tune_stamp(model).exists()]


def needs_search(model: PlannedModel, results: Results) -> bool:
    return bool(Choices.of(model, results).undecided(model, results.plan))


def is_outdated(model: PlannedModel, results: Results) -> bool:
    """Whether its conversion follows no choice that still holds. Choices come after planning, so no key covers them."""
    if not model.settings.auto:
        return False
    followed = Transformed.at(results.conversion(model).transforms).choices
    return needs_search(model, results) or followed != Choices.of(model, results)
