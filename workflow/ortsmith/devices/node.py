"""WebAssembly on this machine, under Node."""

from pathlib import Path

from ortsmith.devices.device import Exit
from ortsmith.devices.local import LocalDevice
from ortsmith.plan import Plan
from ortsmith.processes import Command
from ortsmith.web.tools import Node, ensure_web_script


class NodeDevice(LocalDevice):
    """Node compiles WebAssembly for the real processor, so timings hold for this machine, though for no browser."""

    def __init__(self, plan: Plan) -> None:
        self._node = Node.find(plan.cache)
        self._script = ensure_web_script(plan.config.onnxruntime, self._node, plan.cache)
        self.name = f"local Node {self._node.version.partition('.')[0]}"

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}, Node {self._node.version}, {self._script.parent.name}"

    def execute(self, command: Command, folder: Path, seconds: float) -> Exit:
        program, *arguments = command
        return super().execute([self._node.program, program, self._script, *arguments], folder, seconds)
