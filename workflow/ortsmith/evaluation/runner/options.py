"""The session options that the runner can set, and the sets of them that a model is timed with."""

import itertools

from ortsmith.base.records import Record
from ortsmith.config.benchmark import BenchmarkSettings, ExecutionMode, ModelLoading, ProviderMode
from ortsmith.config.models import Level
from ortsmith.plan.requirement import Features
from ortsmith.tools.providers.registry import PROVIDERS

C_API = {"sequential": 0, "parallel": 1, "disable": 0, "basic": 1, "extended": 2, "all": 99}
IN_PLACE = {"session.use_ort_model_bytes_directly": "1", "session.use_ort_model_bytes_for_initializers": "1"}

WORTH_MAPPING_BYTES = 4_000_000


class SessionOptions(Record):
    """Apart from `threads`, the defaults are ONNX Runtime's."""

    threads: int = 1
    inter_op_threads: int = 1
    execution_mode: ExecutionMode = "sequential"
    optimization_level: Level = "all"
    memory_pattern: bool = True
    cpu_arena: bool = True
    provider: ProviderMode = "cpu"
    loading: ModelLoading = "path"

    def intra_op_threads(self) -> int:
        return 1 if self.provider in PROVIDERS and PROVIDERS[self.provider].has_own_threads else self.threads

    def options_of_provider(self) -> dict[str, str]:
        return PROVIDERS[self.provider].options(self.threads) if self.provider in PROVIDERS else {}

    def config_entries(self) -> dict[str, str]:
        return IN_PLACE if self.loading == "mapped" else {}

    def numbered_changes(self) -> dict[str, int]:
        """The options that have a setter of their own and must be set, with the C API's numbers."""
        changes = self.model_dump(exclude={"threads", "provider", "loading"}, exclude_defaults=True)
        if self.execution_mode == "parallel":  # left alone, it would use every core
            changes["inter_op_threads"] = self.inter_op_threads
        return {name: C_API[value] if isinstance(value, str) else int(value) for name, value in changes.items()}

    def __str__(self) -> str:
        changes = self.model_dump(exclude={"threads"}, exclude_defaults=True)
        words = (f"{name} {str(value).lower()}" for name, value in changes.items())
        return ", ".join([f"{self.threads} thread{'s' * (self.threads > 1)}", *words])


def options_for(settings: BenchmarkSettings, cores: int, features: Features, model_bytes: int) -> list[SessionOptions]:
    """The first is the headline's."""
    matrix = settings.matrix
    matrix["threads"] = tuple(sorted({count for count in settings.threads if count <= cores})) or (cores,)
    matrix["provider"] = matrix["provider"] or ("cpu", *features.providers)
    matrix["loading"] = matrix["loading"] or (("path", "mapped") if model_bytes >= WORTH_MAPPING_BYTES else ("path",))
    combinations = [dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())]
    return list(map(SessionOptions.model_validate, combinations))
