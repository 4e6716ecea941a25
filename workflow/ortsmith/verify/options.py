"""The session options that the runner can set."""

from ortsmith.config.benchmark import ExecutionMode, ModelLoading, ProviderMode
from ortsmith.config.models import Level
from ortsmith.record import Record

C_API = {"sequential": 0, "parallel": 1, "disable": 0, "basic": 1, "extended": 2, "all": 99}
IN_PLACE = {"session.use_ort_model_bytes_directly": "1", "session.use_ort_model_bytes_for_initializers": "1"}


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
        """XNNPACK has threads of its own, which ONNX Runtime's would compete with."""
        return 1 if self.provider == "xnnpack" else self.threads

    def options_of_provider(self) -> dict[str, str]:
        if self.provider == "xnnpack":
            return {"intra_op_num_threads": str(self.threads)}
        return {"backend_path": "libQnnHtp.so"} if self.provider == "qnn" else {}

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
