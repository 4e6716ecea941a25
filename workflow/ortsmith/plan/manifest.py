"""A shipped folder, and its `manifest.json`: what it holds, what it was made from, and whether it was seen to work."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

from ortsmith.base.records import Record
from ortsmith.config.models import Level
from ortsmith.config.optimize import Step
from ortsmith.plan.checks import Coverage
from ortsmith.plan.placement import ProviderVerdict
from ortsmith.plan.requirement import OPERATORS, Features
from ortsmith.plan.runtime import LIBRARY, Runtime
from ortsmith.plan.training import TrainingFolder, TrainingVerdict

Status = Literal["not run", "failed", "unverified", "inconclusive", "proxy", "passed"]
"""From the lowest to the highest. `proxy`: the models passed on a Linux build, and the library itself never ran."""


def rank(status: Status) -> int:
    return get_args(Status).index(status)


def lowest(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=rank)


@dataclass(frozen=True)
class ShippedFolder:
    """What the user ships for one target."""

    folder: Path
    library_name: str = LIBRARY

    @property
    def library(self) -> Path:
        return self.folder / "lib" / self.library_name

    @property
    def loaders(self) -> list[Path]:
        """The script that belongs to a WebAssembly library, or a DLL's import library."""
        suffix = {".wasm": ".mjs", ".dll": ".lib"}.get(self.library.suffix)
        return [self.library.with_suffix(suffix)] if suffix else []

    @property
    def companions(self) -> list[Path]:
        """Libraries that `library` needs, and that are shipped with it."""
        return sorted(self.folder.glob("lib/libc++_shared.so"))

    @property
    def operators(self) -> Path:
        return self.folder / OPERATORS

    @property
    def manifest(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def readme(self) -> Path:
        return self.folder / "README.md"

    def model(self, slug: str) -> Path:
        return self.folder / "models" / f"{slug}.ort"

    def training(self, slug: str) -> TrainingFolder:
        return TrainingFolder(self.folder / "training" / slug)

    def loadable(self, slug: str) -> Path:
        return self.model(slug).with_suffix(".onnx")


class OutputCheck(Record):
    """One output of a model, at its worst over all cases."""

    name: str
    not_compared: str | None = None
    """Why the whole model's run gave no values to compare, such as `random`."""
    max_error: float | None = None
    """The largest absolute difference from the original model, for numeric outputs."""
    cosine: float | None = None
    top1: float | None = None
    """For class or token scores: the share of rows, over all cases, whose best one is the original's."""
    kl_divergence: float | None = None
    """For such scores: the mean of all rows, in nats."""


class ModelVerdict(Record):
    cases: int
    samples: Literal["given", "generated"]
    limits: str
    outputs: tuple[OutputCheck, ...] = ()
    accuracy: float | None = None
    """On the samples' labels."""
    measures: dict[str, float] = {}
    """The share of matched boxes and the mean of the user's metric, where the tolerance asks for them."""
    problems: tuple[str, ...] = ()
    tolerance_helps: bool = False
    """The runtime is right node by node, and the only problem is the distance from the original model."""
    doubts: tuple[str, ...] = ()
    """What the cases leave unproven, and what would settle it."""
    coverage: Coverage | None = None
    left_out: dict[str, str] = {}
    """Why, by optimizer that conversion left out."""
    onnx_levels: tuple[Level, ...] = ()
    """On a full build, the optimization levels at which the `.onnx` file passed too."""
    training: TrainingVerdict | None = None

    @property
    def status(self) -> Status:
        return "failed" if self.problems else "inconclusive" if self.doubts else "passed"

    @property
    def max_error(self) -> float | None:
        return max((each.max_error for each in self.outputs if each.max_error is not None), default=None)

    @property
    def cosine(self) -> float | None:
        return min((each.cosine for each in self.outputs if each.cosine is not None), default=None)

    @property
    def top1(self) -> float | None:
        return min((each.top1 for each in self.outputs if each.top1 is not None), default=None)

    @property
    def caveats(self) -> list[str]:
        """What a reader of the verdict must also know."""
        by_node = bool(self.coverage)
        return [
            *(
                f"output `{output.name}` keeps the original's top-1 in {output.top1:.1%} of its rows"
                for output in self.outputs
                if output.top1 is not None and output.top1 < 1
            ),
            *(f"{name} was left out: {why}" for name, why in self.left_out.items()),
            *(
                f"output `{output.name}` is {output.not_compared}, so it was not compared by value"
                for output in self.outputs
                if output.not_compared and not by_node
            ),
        ]


class Verification(Record):
    status: Status = "not run"
    reason: str | None = None
    """Why the library did not run."""
    proxy: str | None = None
    """The Linux target whose build ran the models in its place."""
    device: str | None = None
    emulated: bool = False
    models: dict[str, ModelVerdict] = {}
    """By slug."""
    providers: dict[str, dict[str, ProviderVerdict]] = {}
    """By provider other than the CPU's, and by slug. One that is wrong fails the target."""
    formats: dict[str, "Verification"] = {}
    """Of the static library and each wheel, by file. The fields above are the shared library's, but fail with these."""
    others: tuple["Verification", ...] = ()
    """On the target's other devices. The fields above are of the one with the lowest verdict."""

    def with_formats(self, formats: dict[str, "Verification"]) -> Self:
        status = "failed" if any(each.status == "failed" for each in formats.values()) else self.status
        return self.model_copy(update={"status": status, "formats": self.formats | formats})

    def with_providers(self, providers: dict[str, dict[str, ProviderVerdict]]) -> Self:
        tried = self.model_copy(update={"providers": providers})
        return tried.model_copy(update={"status": "failed"}) if tried.provider_faults else tried

    @property
    def place(self) -> str | None:
        return f"{self.device} with a {self.proxy} build" if self.proxy else self.device

    def status_of(self, slug: str) -> Status:
        """A model's, on the device where it is lowest."""
        found = [each.models[slug].status for each in (self, *self.others) if slug in each.models]
        return lowest([*found, "proxy" if self.proxy else "passed"]) if found else self.status

    def doubts_about(self, slug: str) -> list[str]:
        """On any device, and in any format."""
        own = self.models[slug].doubts if slug in self.models else ()
        more = (doubt for each in (*self.others, *self.formats.values()) for doubt in each.doubts_about(slug))
        return list(dict.fromkeys([*own, *more]))

    @property
    def unverified_formats(self) -> dict[str, str | None]:
        """The reason for each, by file."""
        return {file: each.reason for file, each in self.formats.items() if each.status == "unverified"}

    @property
    def provider_faults(self) -> list[str]:
        """Wrong outputs, errors and crashes."""
        return [
            f"{slug} fails with {provider} on {each.place}: {verdict.problem}"
            for each in (self, *self.others)
            for provider, verdicts in each.providers.items()
            for slug, verdict in verdicts.items()
            if verdict.problem and not verdict.unavailable
        ]

    @property
    def unavailable_providers(self) -> list[str]:
        notes = (
            f"{provider} is unverified on {each.place}: {verdict.problem}"
            for each in (self, *self.others)
            for provider, verdicts in each.providers.items()
            for verdict in verdicts.values()
            if verdict.unavailable
        )
        return list(dict.fromkeys(notes))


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
    float_share: float | None = None
    """After a lossy step, the share of its weights that stay in float32."""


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
