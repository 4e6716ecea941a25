"""What a run is to make: the config, with every input reduced to a content key."""

from pathlib import Path
from typing import Literal

from ortsmith.base import lockfile
from ortsmith.base.cache import Cache
from ortsmith.base.lockfile import LockFile
from ortsmith.base.records import Record
from ortsmith.config.models import ModelSettings
from ortsmith.config.schema import Config
from ortsmith.config.targets import Family, Target


class PlannedModel(Record):
    name: str
    """As the user wrote it: any text."""
    slug: str
    """The name made safe for file names and wildcards; unique in the plan."""
    where: str
    """How errors about it start, such as `config/config.yaml:7: models.vad`."""
    settings: ModelSettings
    ingredients: dict[str, str]
    """Digests of all that its conversion depends on, by a name fit to show: `model`, `samples`, ..."""
    key: str
    training_key: str = ""
    """Covers what its training files depend on besides `key`. Empty if it is not trained."""

    @property
    def id(self) -> str:
        return f"{self.slug}-{self.key}"

    def ort_name(self, target: Target) -> str:
        """Names the `.ort` file that a target gets."""
        return target.name if self.settings.optimize else target.family


class PlannedSource(Record):
    origin: Literal["folder", "debian", "upstream"]
    key: str
    """Covers the version, origin and pins, a folder's content and the preparing code. Known without a download."""
    debian_dependencies: bool = False
    """A folder takes its dependencies from Debian, not from the addresses in its `cmake/deps.txt`."""
    content: str = ""
    """The key of a folder's files."""
    patches: tuple[str, ...] = ()
    """The digest of each."""


class PlannedTarget(Record):
    target: Target
    ingredients: dict[str, str]
    """Digests of all that its runtime depends on besides the operators: `source`, `toolchain`, ..."""
    formats: tuple[str, ...] = ("shared",)
    """Those that it is shipped in."""


class Plan(Record):
    config: Config
    cache: Cache
    results_folder: Path
    models: dict[str, PlannedModel]
    """By slug."""
    targets: dict[str, PlannedTarget]
    """By name."""
    source: PlannedSource
    custom_keys: dict[str, str] = {}
    """Of the custom operator libraries of each target, and of the host. Empty without libraries."""
    operator_configs: tuple[str, ...] = ()
    """The digest of each hand-written one."""
    operators_key: str
    """Covers all that the merge reads."""
    key: str
    """Covers all that decides a shipped folder."""

    def model_by_id(self, model_id: str) -> PlannedModel:
        return self.models[model_id.rpartition("-")[0]]

    @property
    def lock_file(self) -> LockFile:
        return LockFile(self.results_folder.parent / lockfile.NAME, self.cache)

    @property
    def trained(self) -> list[PlannedModel]:
        return [model for model in self.models.values() if model.training_key]

    @property
    def families(self) -> list[Family]:
        return sorted({planned.target.family for planned in self.targets.values()})
