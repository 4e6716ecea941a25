"""Which files each rule needs."""

import sys
import uuid
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ortsmith.base import host
from ortsmith.config.targets import TARGETS, host_target
from ortsmith.formats.shipping import bundles, shipped_outputs
from ortsmith.pipeline.batches import batches_of
from ortsmith.pipeline.environments import build_environments, key_of_environment, target_environments
from ortsmith.plan.choices import needs_search, unstamped
from ortsmith.plan.requirement import Requirements
from ortsmith.plan.results import Results
from ortsmith.runtime.store.runtimes import RuntimeStore
from ortsmith.tools.environments.training import TRAINING
from ortsmith.tools.sources.prepare import is_fetched

Wildcards = Any
Checkpoints = Any


@dataclass(frozen=True)
class ShippingRule:
    """Serves the targets whose files have the same names, since a rule's outputs can differ only by wildcard."""

    name: str
    targets: str
    """A regular expression."""
    files: list[Path]


class RuleInputs:
    def __init__(self, results: Results, void: Set[Path], stored_plan: Path) -> None:
        self.plan = plan = results.plan
        self.results = results
        self.void = void
        # Never an earlier run's, so the job that writes it always runs.
        self.mend_stamp = results.stamp("mend", uuid.uuid4().hex[:8])
        self.mended = [self.mend_stamp] if self.void else []
        self._batches = batches_of(plan)
        voided = [model for model in plan.models.values() if results.tune_stamp(model) in self.void]
        self._unstamped = [*unstamped(results), *voided]
        self.worker = host.command_line([sys.executable, "-P", "-m", "ortsmith.pipeline.worker", str(stored_plan)])

    def if_void(self, *outputs: Path) -> Callable[[Wildcards], list[Path]]:
        """An input that makes a job run again, after `mend`, if what it made cannot be trusted."""

        def inputs(wildcards: Wildcards) -> list[Path]:
            made = {Path(str(output).format(**wildcards)) for output in outputs} if self.void else set()
            return self.mended if made & self.void else []

        return inputs

    def for_targets(self, path: Callable[[str], Path]) -> list[Path]:
        return [path(target) for target in self.plan.targets]

    def environment(self, name: str) -> Path:
        return self.results.stamp(f"environment/{name}", key_of_environment(name, self.plan))

    def model_inputs(self, wildcards: Wildcards) -> list[Path]:
        model = self.plan.model_by_id(wildcards.model)
        download = [self.results.stamp("download", model.id)] if model.settings.is_remote else []
        choice = [self.results.tune_stamp(model)] if model.settings.auto else []
        return [*self.converter, *download, *choice]

    @property
    def converter(self) -> list[Path]:
        return [self.environment("converter"), *self._custom_stamps(host_target().name)]

    def training_inputs(self, wildcards: Wildcards) -> list[Path]:
        """Conversion comes first, as it has the better words for a bad model."""
        return [self.results.conversion_by_id(wildcards.model).record, self.environment(TRAINING)]

    def _custom_stamps(self, target: str) -> list[Path]:
        keys = self.plan.custom_keys
        return [self.results.custom_stamp(target, keys[target])] if keys else []

    def custom_libraries(self, wildcards: Wildcards) -> list[Path]:
        return self._custom_stamps(wildcards.target)

    @property
    def prebuilt_libraries(self) -> list[Path]:
        """Of every target, so that one which cannot load is refused before any runtime is compiled."""
        if not any(library.prebuilt for library in self.plan.config.custom_operators.values()):
            return []
        return [stamp for target in self.plan.targets for stamp in self._custom_stamps(target)]

    def custom_inputs(self, wildcards: Wildcards) -> list[Path]:
        if not any(library.source for library in self.plan.config.custom_operators.values()):
            return []
        names = build_environments(TARGETS[wildcards.platform], self.plan.config)
        return [self.source_stamp, *map(self.environment, names)]

    @property
    def tune_stamps(self) -> list[Path]:
        return [self.results.tune_stamp(model) for model in self._unstamped]

    def tune_inputs(self, _: Wildcards) -> list[Path]:
        """A recorded choice needs nothing."""
        plan, results = self.plan, self.results
        if not (searched := [model for model in self._unstamped if needs_search(model, results)]):
            return [self.environment("converter")]
        downloads = [results.stamp("download", model.id) for model in searched if model.settings.is_remote]
        waiting = [model for model in plan.models.values() if model.settings.auto]
        later = {folder.record for model in waiting for folder in (results.conversion(model), results.training(model))}
        others = [path for path in self.conversions if path not in later]
        tools = {name for each in plan.targets.values() for name in build_environments(each.target, plan.config)}
        custom = [stamp for name in (*plan.targets, host_target().name) for stamp in self._custom_stamps(name)]
        return [*downloads, *others, *custom, self.source_stamp, *map(self.environment, sorted(tools))]

    @property
    def conversions(self) -> list[Path]:
        trainings = [self.results.training(model).record for model in self.plan.trained]
        batched = {model.id for batch in self._batches for model in batch.models}
        singles = [
            self.results.conversion(model).record for model in self.plan.models.values() if model.id not in batched
        ]
        return [*singles, *(self.results.batch_stamp(batch.id) for batch in self._batches), *trainings]

    @property
    def graphs(self) -> list[Path]:
        return [self.results.optimized(slug) for slug in self.plan.models]

    @property
    def source_inputs(self) -> list[Path]:
        return [self.environment("build-tools")] if host.system() == "linux" else []

    @property
    def source_stamp(self) -> Path:
        return self.results.stamp("source", self.plan.source.key)

    def build_inputs(self, wildcards: Wildcards) -> list[Path]:
        names = target_environments(self.plan.targets[wildcards.target], self.plan.config)
        return [self.source_stamp, *map(self.environment, names)]

    @property
    def shipping_rules(self) -> list[ShippingRule]:
        groups: dict[tuple[Path, ...], list[str]] = {}
        for target in self.plan.targets:
            folder = self.results.shipped(target).folder
            names = tuple(path.relative_to(folder) for path in shipped_outputs(self.results, target))
            groups.setdefault(names, []).append(target)
        pattern = self.results.shipped("{target}").folder
        return [
            ShippingRule(
                f"ship_target{f'_{n + 1}' if n else ''}", "|".join(targets), [pattern / name for name in names]
            )
            for n, (names, targets) in enumerate(groups.items())
        ]

    def shipped_files(self, wildcards: Wildcards) -> list[Path]:
        return shipped_outputs(self.results, wildcards.target)

    @property
    def bundle_tools(self) -> list[Path]:
        targets = self.plan.targets.values()
        names = {name for each in targets for name in target_environments(each, self.plan.config)}
        return [self.source_stamp, *map(self.environment, sorted(names))]

    @property
    def bundles(self) -> list[Path]:
        return bundles(self.results)

    @property
    def converted(self) -> list[Path]:
        return [*self.mended, *self.graphs, self.results.publish_stamp]

    @property
    def merged(self) -> list[Path]:
        return [*self.converted, self.results.operators, self.results.requirements]

    @property
    def built(self) -> list[Path]:
        manifests = self.for_targets(lambda target: self.results.shipped(target).manifest)
        shipped = [path for target in self.plan.targets for path in shipped_outputs(self.results, target)]
        bundled = [*self.bundles, self.results.bundle_stamp] if self.bundles else []
        return [*self.merged, *shipped, *manifests, *bundled, *self.for_targets(self.results.ship_stamp)]

    @property
    def verified(self) -> list[Path]:
        return [*self.built, *self.for_targets(self.results.verify_stamp)]

    @property
    def benchmarked(self) -> list[Path]:
        return [
            *self.verified,
            *self.for_targets(self.results.benchmarks),
            *self.for_targets(self.results.benchmark_stamp),
        ]

    @property
    def reported(self) -> list[Path]:
        gate = [self.results.gate_stamp] if self.plan.config.benchmark.has_gate else []
        return [*self.benchmarked, *self.results.reports, self.results.report_stamp, *gate]


class AfterMerge:
    """Inputs that depend on the merged operators, so are known only once that checkpoint has run."""

    def __init__(self, inputs: RuleInputs, checkpoints: Checkpoints) -> None:
        self.plan = inputs.plan
        self.results = inputs.results
        self.void = inputs.void
        self.checkpoints = checkpoints

    def _runtime_key(self, target: str) -> str:
        self.checkpoints.merge_operators.get()  # raises until the merge has run
        requirement = Requirements.read(self.results.requirements).targets[target]
        return requirement.runtime_key(self.plan.targets[target])

    def _runtime_stamp(self, target: str) -> Path:
        """Restoring needs neither source nor toolchain, so it is a rule of its own."""
        key = self._runtime_key(target)
        built, restored = self.results.runtime_stamps(target, key)
        if built.exists() and built not in self.void:
            return built
        is_restored = restored.exists() and restored not in self.void
        return restored if is_restored or RuntimeStore.of(self.plan).has(key) else built

    def runtime(self, wildcards: Wildcards) -> Path:
        return self._runtime_stamp(wildcards.target)

    def _trees(self, targets: Iterable[str]) -> list[Path]:
        return [
            self.results.source_stamp(target, self.results.source_key(self._runtime_key(target))) for target in targets
        ]

    def source_trees(self, _: Wildcards) -> list[Path]:
        return self._trees(self.plan.targets)

    def source_trees_at_hand(self, _: Wildcards) -> list[Path]:
        """A machine that only restores runtimes downloads no source for the sake of these."""
        compiles = any(self._runtime_stamp(target).suffix == ".built" for target in self.plan.targets)
        return self._trees(self.plan.targets if compiles or is_fetched(self.plan) else ())
