"""Every path under `results/`.

Work files carry the key of their inputs in their path, so a changed input means a missing file whatever
the timestamps say. Files with fixed, public paths are written together with a stamp that carries the key.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from ortsmith.base import files
from ortsmith.base.keys import key_of
from ortsmith.base.package import code_key
from ortsmith.config.targets import TARGETS
from ortsmith.plan.conversion import ConversionFolder
from ortsmith.plan.manifest import ShippedFolder
from ortsmith.plan.plan import Plan, PlannedModel
from ortsmith.plan.requirement import OPERATORS
from ortsmith.plan.runtime import LIBRARY, RuntimeFolder
from ortsmith.plan.training import TrainingFolder


@dataclass(frozen=True)
class Results:
    plan: Plan

    @property
    def root(self) -> Path:
        return self.plan.results_folder

    @property
    def work(self) -> Path:
        return self.root / ".work"

    @property
    def own(self) -> Path:
        """Apart from the work folder, which may be deleted."""
        return self.root / ".ortsmith"

    @property
    def ledgers(self) -> tuple[Path, Path]:
        return self.own, self.work / "ledgers"

    @property
    def drafts(self) -> Path:
        return self.work / "drafts"

    @property
    def set_aside(self) -> Path:
        """Keeps the edited files that were restored."""
        return self.root / "set-aside"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def errors(self) -> Path:
        """The messages of this run's failed jobs."""
        return self.work / "errors"

    @property
    def messages(self) -> Path:
        """What this run's jobs have for the terminal."""
        return self.work / "messages"

    @property
    def dropped_targets(self) -> list[str]:
        return [target for target in TARGETS if target not in self.plan.targets]

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def stamp(self, step: str, key: str) -> Path:
        return self.work / "stamps" / step / key

    @property
    def conversions(self) -> Path:
        return self.work / "models"

    def batch_stamp(self, batch_id: str) -> Path:
        return self.stamp("convert", batch_id)

    def conversion_by_id(self, model_id: str) -> ConversionFolder:
        return ConversionFolder(self.conversions / model_id)

    def conversion(self, model: PlannedModel) -> ConversionFolder:
        return self.conversion_by_id(model.id)

    def tune_stamp(self, model: PlannedModel) -> Path:
        return self.stamp("tune", model.id)

    def choices(self, slug: str) -> Path:
        """Outside `results/`, to be committed."""
        return self.root.parent / self.plan.config.choices / f"{slug}.json"

    @property
    def trainings(self) -> Path:
        return self.work / "training"

    def training_by_id(self, model_id: str, key: str) -> TrainingFolder:
        return TrainingFolder(self.trainings / model_id / key)

    def training(self, model: PlannedModel) -> TrainingFolder:
        return self.training_by_id(model.id, model.training_key)

    def custom_stamp(self, target: str, key: str) -> Path:
        return self.work / "custom" / target / key / "made"

    def custom_libraries(self, target: str) -> list[Path]:
        """As they are made. The converter loads the host's."""
        folder = self.custom_stamp(target, self.plan.custom_keys.get(target, "")).parent
        return [folder / shipped.name for shipped in self.shipped_custom_libraries(target)]

    def shipped_custom_libraries(self, target: str) -> list[Path]:
        return [self.shipped(target).library.with_name(f"lib{name}.so") for name in self.plan.config.custom_operators]

    def attachments(self, target: str) -> dict[Path, Path]:
        """What only some configs ship for a target: each file, with the work file that it is a copy of."""
        copies = dict(zip(self.shipped_custom_libraries(target), self.custom_libraries(target), strict=True))
        for slug, model in self.plan.models.items():
            if self.plan.config.build.kind == "full":
                copies[self.shipped(target).loadable(slug)] = self.conversion(model).loadable
            if model.training_key:
                copies |= zip(
                    self.shipped(target).training(slug).artifacts, self.training(model).artifacts, strict=True
                )
        return copies

    @property
    def optimized_graphs(self) -> Path:
        return self.root / "optimized"

    def optimized(self, slug: str) -> Path:
        return self.optimized_graphs / f"{slug}.onnx"

    @property
    def publish_stamp(self) -> Path:
        return self.stamp("publish", self.plan.key)

    @property
    def requirements(self) -> Path:
        """The merge's `Requirements`."""
        return self.stamp("operators", f"{self.plan.operators_key}.json")

    @property
    def operators(self) -> Path:
        return self.root / OPERATORS

    @property
    def source_trees(self) -> Path:
        return self.root / "source"

    def source(self, target: str) -> Path:
        return self.source_trees / target

    def source_stamps(self, target: str) -> Path:
        return self.source(target) / ".ortsmith"

    def source_stamp(self, target: str, key: str) -> Path:
        return self.source_stamps(target) / key

    def source_key(self, runtime_key: str) -> str:
        """The tree's build script names the cache's folders."""
        return key_of(runtime_key, self.plan.cache, code_key("ortsmith.pipeline.stages.source"))

    def runtimes(self, target: str) -> Path:
        return self.work / "runtimes" / target

    def runtime(self, target: str, key: str) -> RuntimeFolder:
        return RuntimeFolder(self.runtimes(target) / key, _library_name(target))

    def runtime_stamp(self, target: str, key: str, how: str) -> Path:
        """`how` is `built` or `restored`."""
        return self.runtime(target, key).folder.with_name(f"{key}.{how}")

    def runtime_stamps(self, target: str, key: str) -> tuple[Path, Path]:
        return self.runtime_stamp(target, key, "built"), self.runtime_stamp(target, key, "restored")

    def shipped(self, target: str) -> ShippedFolder:
        return ShippedFolder(self.root / target, _library_name(target))

    def shipped_files(self, target: str) -> list[Path]:
        """Those that verification reads, whatever the formats."""
        shipped = self.shipped(target)
        return [shipped.operators, *map(shipped.model, self.plan.models), *self.attachments(target)]

    def symbols(self, target: str) -> Path:
        return self.root / "symbols" / target / f"{self.shipped(target).library.name}.debug"

    @property
    def bundle_stamp(self) -> Path:
        """Of the files that hold several targets."""
        return self.stamp("bundle", self.plan.key)

    def ship_stamp(self, target: str) -> Path:
        return self.stamp(f"ship/{target}", self.plan.key)

    def verify_stamp(self, target: str) -> Path:
        config = self.plan.config
        key = key_of(self.plan.key, config.devices, config.android.system_root, config.lowest_verdict)
        return self.stamp(f"verify/{target}", key)

    @property
    def _benchmark_key(self) -> str:
        config = self.plan.config
        return key_of(self.plan.key, config.devices, config.benchmark, config.app_version, config.lowest_verdict)

    def benchmark_stamp(self, target: str) -> Path:
        return self.stamp(f"benchmark/{target}", self._benchmark_key)

    @property
    def report_stamp(self) -> Path:
        return self.stamp("report", self._benchmark_key)

    @property
    def gate_stamp(self) -> Path:
        return self.stamp("gate", self._benchmark_key)

    def benchmarks(self, target: str) -> Path:
        return self.root / "benchmarks" / f"{target}.json"

    @property
    def summary(self) -> Path:
        return self.root / "summary.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def markdown(self) -> Path:
        return self.root / "summary.md"

    @property
    def spreadsheet(self) -> Path:
        return self.root / "benchmarks.csv"

    @property
    def session_settings(self) -> Path:
        return self.root / "session_settings.json"

    @property
    def reports(self) -> list[Path]:
        return [self.summary, self.report, self.markdown, self.spreadsheet, self.session_settings]

    @property
    def history(self) -> Path:
        """Outside `results/`, which users delete freely."""
        return self.root.parent / self.plan.config.benchmark.history


def _library_name(target: str) -> str:
    """`target` may be a rule's wildcard."""
    return TARGETS[target].library if target in TARGETS else LIBRARY


def clear_stamps(stamp: Path) -> None:
    """Call before touching public files: a step's earlier stamps would vouch for files that are gone."""
    files.keep_only(stamp.parent, ())


@dataclass(frozen=True)
class Draft:
    """Files that are not yet published."""

    root: Path
    folder: Path

    def at(self, public: Path) -> Path:
        """Where to write that file of `results/`."""
        path = self.folder / public.relative_to(self.root)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def copy(self, source: Path, public: Path) -> None:
        shutil.copy(source, self.at(public), follow_symlinks=False)

    def share(self, source: Path, public: Path) -> None:
        """For a file of a sealed folder. If an edit reaches it through the link, its job runs again."""
        files.link_or_copy(source, self.at(public))

    def write_text(self, public: Path, text: str) -> None:
        self.at(public).write_text(text, encoding="utf-8")
