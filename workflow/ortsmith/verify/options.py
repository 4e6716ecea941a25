"""The session options that the runner can set."""

from ortsmith.config.schema import ExecutionMode, Level
from ortsmith.record import Record

C_API = {"sequential": 0, "parallel": 1, "disable": 0, "basic": 1, "extended": 2, "all": 99}


class SessionOptions(Record):
    """Apart from `threads`, the defaults are ONNX Runtime's."""

    threads: int = 1
    inter_op_threads: int = 1
    execution_mode: ExecutionMode = "sequential"
    optimization_level: Level = "all"
    memory_pattern: bool = True
    cpu_arena: bool = True

    def numbered_changes(self) -> dict[str, int]:
        """The options besides `threads` that must be set, with the C API's numbers."""
        changes = self._changes()
        if self.execution_mode == "parallel":  # left alone, it would use every core
            changes["inter_op_threads"] = self.inter_op_threads
        return {name: C_API[value] if isinstance(value, str) else int(value) for name, value in changes.items()}

    def _changes(self) -> dict[str, str | int]:
        return self.model_dump(exclude={"threads"}, exclude_defaults=True)

    def __str__(self) -> str:
        changes = (f"{name} {str(value).lower()}" for name, value in self._changes().items())
        return ", ".join([f"{self.threads} thread{'s' * (self.threads > 1)}", *changes])
