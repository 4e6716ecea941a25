"""What the rules read: the plan, and which files each of them needs."""

import gc
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortsmith import files, host
from ortsmith.config.load import DEFAULT_CONFIG, LoadedConfig, load_config
from ortsmith.environments.catalog import build_environments, key_of_environment
from ortsmith.environments.training import TRAINING
from ortsmith.errors import OrtsmithError
from ortsmith.layout import Layout
from ortsmith.models.batches import batches_of
from ortsmith.outcomes import Requirements
from ortsmith.plan import Plan
from ortsmith.planning import make_plan
from ortsmith.publishing.damage import void_stamps
from ortsmith.publishing.guard import begin_run, refuse_overwriting
from ortsmith.sources.prepare import is_fetched
from ortsmith.store.runtimes import RuntimeStore
from ortsmith.stored_plan import store_plan
from ortsmith.targets import TARGETS, host_target
from ortsmith.tuning.schedule import needs_search, unstamped

Wildcards = Any
Checkpoints = Any


def load(workflow: Any, config: Mapping[str, object]) -> "Wiring":
    """Takes the Snakefile's globals."""
    gc.freeze()  # what is imported by now stays, so searching it for garbage only slows the run
    with _plain_errors():
        return Wiring(make_plan(_config_of(workflow, config)), workflow.is_main_process)


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Ends Snakemake with the message alone."""
    try:
        yield
    except (OrtsmithError, OSError) as error:
        sys.exit(f"error: {error}")


def _config_of(workflow: Any, config: Mapping[str, object]) -> LoadedConfig:
    if not workflow.modifier.is_main_snakefile():
        return load_config([], config) if config else load_config()
    # Snakemake's own reading of these files accepts duplicates and loses line numbers.
    here = Path.cwd()
    given = map(Path, workflow.config_settings.configfiles)
    paths = [path.relative_to(here) if path.is_relative_to(here) else path for path in given]
    return load_config(paths or [DEFAULT_CONFIG], workflow.config_settings.config)


@dataclass(frozen=True)
class ShippingRule:
    """Serves the targets whose files have the same names, since a rule's outputs can differ only by wildcard."""

    name: str
    targets: str
    """A regular expression."""
    files: list[Path]


class Wiring:
    def __init__(self, plan: Plan, is_main: bool) -> None:
        """A cluster's job plans too, while others are writing, so it leaves the state of `results/` to the main run."""
        self.plan = plan
        self.layout = layout = Layout(plan)
        if is_main:
            refuse_overwriting(layout)
        self.void = void_stamps(layout) if is_main else set()
        # Never an earlier run's, so the job that writes it always runs.
        self.mend_stamp = layout.stamp("mend", uuid.uuid4().hex[:8])
        self.mended = [self.mend_stamp] if self.void else []
        self._batches = batches_of(plan)
        voided = [model for model in plan.models.values() if layout.tune_stamp(model) in self.void]
        self._unstamped = [*unstamped(layout), *voided]
        # A file, not a parameter: it is too long for a command line, and a change to it is no reason to rerun a job.
        self.stored = store_plan(plan)
        self.worker = host.command_line([sys.executable, "-P", "-m", "ortsmith.worker", str(self.stored)])

    def if_void(self, *outputs: Path) -> Callable[[Wildcards], list[Path]]:
        """An input that makes a job run again, after `mend`, if what it made cannot be trusted."""

        def inputs(wildcards: Wildcards) -> list[Path]:
            made = {Path(str(output).format(**wildcards)) for output in outputs} if self.void else set()
            return self.mended if made & self.void else []

        return inputs

    def start(self) -> None:
        """Runs before the first job, but not in a dry run or a cluster's job."""
        with _plain_errors():
            begin_run(self.layout)
            files.keep_only(self.stored.parent, [store_plan(self.plan).name])

    def finish(self) -> None:
        """Snakemake's scheduler leaves a timer running, which would hold up the exit for a second."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer) and "JobScheduler" in repr(thread.function):
                thread.cancel()

    def repeat_errors(self) -> None:
        """Snakemake prints a screen of its own after a job's message."""
        for path in sorted(self.layout.errors.glob("*.txt")):
            print(path.read_text(encoding="utf-8"), file=sys.stderr)

    def for_targets(self, path: Callable[[str], Path]) -> list[Path]:
        return [path(target) for target in self.plan.targets]

    def environment(self, name: str) -> Path:
        return self.layout.stamp(f"environment/{name}", key_of_environment(name, self.plan))

    def model_inputs(self, wildcards: Wildcards) -> list[Path]:
        model = self.plan.model_by_id(wildcards.model)
        download = [self.layout.stamp("download", model.id)] if model.settings.is_remote else []
        choice = [self.layout.tune_stamp(model)] if model.settings.auto else []
        return [*self.converter, *download, *choice]

    @property
    def converter(self) -> list[Path]:
        return [self.environment("converter"), *self._custom_stamps(host_target().name)]

    def training_inputs(self, wildcards: Wildcards) -> list[Path]:
        """Conversion comes first, as it has the better words for a bad model."""
        return [self.layout.conversion_by_id(wildcards.model).record, self.environment(TRAINING)]

    def _custom_stamps(self, target: str) -> list[Path]:
        keys = self.plan.custom_keys
        return [self.layout.custom_stamp(target, keys[target])] if keys else []

    def custom_libraries(self, wildcards: Wildcards) -> list[Path]:
        return self._custom_stamps(wildcards.target)

    def custom_inputs(self, wildcards: Wildcards) -> list[Path]:
        if not any(library.source for library in self.plan.config.custom_operators.values()):
            return []
        names = build_environments(TARGETS[wildcards.platform], self.plan.config)
        return [self.source_stamp, *map(self.environment, names)]

    @property
    def tune_stamps(self) -> list[Path]:
        return [self.layout.tune_stamp(model) for model in self._unstamped]

    def tune_inputs(self, _: Wildcards) -> list[Path]:
        """A recorded choice needs nothing."""
        plan, layout = self.plan, self.layout
        if not (searched := [model for model in self._unstamped if needs_search(model, layout)]):
            return [self.environment("converter")]
        downloads = [layout.stamp("download", model.id) for model in searched if model.settings.is_remote]
        waiting = [model for model in plan.models.values() if model.settings.auto]
        later = {folder.record for model in waiting for folder in (layout.conversion(model), layout.training(model))}
        others = [path for path in self.conversions if path not in later]
        tools = {name for each in plan.targets.values() for name in build_environments(each.target, plan.config)}
        custom = [stamp for name in (*plan.targets, host_target().name) for stamp in self._custom_stamps(name)]
        return [*downloads, *others, *custom, self.source_stamp, *map(self.environment, sorted(tools))]

    @property
    def conversions(self) -> list[Path]:
        trainings = [self.layout.training(model).record for model in self.plan.trained]
        batched = {model.id for batch in self._batches for model in batch.models}
        singles = [
            self.layout.conversion(model).record for model in self.plan.models.values() if model.id not in batched
        ]
        return [*singles, *(self.layout.batch_stamp(batch.id) for batch in self._batches), *trainings]

    @property
    def graphs(self) -> list[Path]:
        return [self.layout.optimized(slug) for slug in self.plan.models]

    @property
    def source_inputs(self) -> list[Path]:
        return [self.environment("build-tools")] if host.system() == "linux" else []

    @property
    def source_stamp(self) -> Path:
        return self.layout.stamp("source", self.plan.source.key)

    def build_inputs(self, wildcards: Wildcards) -> list[Path]:
        names = build_environments(self.plan.targets[wildcards.target].target, self.plan.config)
        return [self.source_stamp, *map(self.environment, names)]

    @property
    def shipping_rules(self) -> list[ShippingRule]:
        groups: dict[tuple[Path, ...], list[str]] = {}
        for target in self.plan.targets:
            folder = self.layout.shipped(target).folder
            names = tuple(path.relative_to(folder) for path in self.layout.shipped_files(target))
            groups.setdefault(names, []).append(target)
        pattern = self.layout.shipped("{target}").folder
        return [
            ShippingRule(
                f"ship_target{f'_{n + 1}' if n else ''}", "|".join(targets), [pattern / name for name in names]
            )
            for n, (names, targets) in enumerate(groups.items())
        ]

    def shipped_files(self, wildcards: Wildcards) -> list[Path]:
        return self.layout.shipped_files(wildcards.target)

    @property
    def aar_tools(self) -> list[Path]:
        return [self.source_stamp, self.environment("jdk")]

    @property
    def converted(self) -> list[Path]:
        return [*self.mended, *self.graphs, self.layout.publish_stamp]

    @property
    def merged(self) -> list[Path]:
        return [*self.converted, self.layout.operators, self.layout.requirements]

    @property
    def built(self) -> list[Path]:
        manifests = self.for_targets(lambda target: self.layout.shipped(target).manifest)
        shipped = [path for target in self.plan.targets for path in self.layout.shipped_files(target)]
        aar = [self.layout.aar, self.layout.aar_stamp] if "aar" in self.plan.config.build.formats else []
        return [*self.merged, *shipped, *manifests, *aar, *self.for_targets(self.layout.ship_stamp)]

    @property
    def verified(self) -> list[Path]:
        return [*self.built, *self.for_targets(self.layout.verify_stamp)]

    @property
    def benchmarked(self) -> list[Path]:
        return [
            *self.verified,
            *self.for_targets(self.layout.benchmarks),
            *self.for_targets(self.layout.benchmark_stamp),
        ]

    @property
    def reported(self) -> list[Path]:
        gate = [self.layout.gate_stamp] if self.plan.config.benchmark.has_gate else []
        return [*self.benchmarked, *self.layout.reports, self.layout.report_stamp, *gate]


class AfterMerge:
    """Inputs that depend on the merged operators, so are known only once that checkpoint has run."""

    def __init__(self, wiring: Wiring, checkpoints: Checkpoints) -> None:
        self.plan = wiring.plan
        self.layout = wiring.layout
        self.void = wiring.void
        self.checkpoints = checkpoints

    def _runtime_key(self, target: str) -> str:
        self.checkpoints.merge_operators.get()  # raises until the merge has run
        requirement = Requirements.read(self.layout.requirements).targets[target]
        return requirement.runtime_key(self.plan.targets[target])

    def _runtime_stamp(self, target: str) -> Path:
        """Restoring needs neither source nor toolchain, so it is a rule of its own."""
        key = self._runtime_key(target)
        built, restored = self.layout.runtime_stamps(target, key)
        if built.exists() and built not in self.void:
            return built
        is_restored = restored.exists() and restored not in self.void
        return restored if is_restored or RuntimeStore.of(self.plan).has(key) else built

    def runtime(self, wildcards: Wildcards) -> Path:
        return self._runtime_stamp(wildcards.target)

    def _trees(self, targets: Iterable[str]) -> list[Path]:
        return [
            self.layout.source_stamp(target, self.layout.source_key(self._runtime_key(target))) for target in targets
        ]

    def source_trees(self, _: Wildcards) -> list[Path]:
        return self._trees(self.plan.targets)

    def source_trees_at_hand(self, _: Wildcards) -> list[Path]:
        """A machine that only restores runtimes downloads no source for the sake of these."""
        compiles = any(self._runtime_stamp(target).suffix == ".built" for target in self.plan.targets)
        return self._trees(self.plan.targets if compiles or is_fetched(self.plan) else ())
