"""From Emscripten's output to the two files that onnxruntime-web loads."""

import re
from pathlib import Path

from ortsmith import files, processes
from ortsmith.folders import RuntimeFolder
from ortsmith.runtime.elf import Dynamic
from ortsmith.runtime.order import RUNNER, Order

_WORKER_BY_NAME = re.compile(r'new Worker\(new URL\("[^"]+", ?import\.meta\.url\)')


def finish(order: Order, unstripped: Path, runtime: RuntimeFolder) -> Dynamic:
    strip = [order.toolchain.tool("llvm-objcopy"), "--strip-all", str(unstripped), str(runtime.library)]
    processes.run(strip, "Cannot strip the library")
    runtime.library.chmod(0o644)
    script = order.toolchain.link_output(unstripped)
    # Threads must start from the script under whichever name a bundler or a CDN gives it.
    text = _WORKER_BY_NAME.sub("new Worker(new URL(import.meta.url)", script.read_text(encoding="utf-8"))
    files.write_text(runtime.library.with_name(script.name), text)
    script.unlink()
    unstripped.rename(runtime.symbols)  # WebAssembly has no separate file of symbols
    files.copy(RUNNER / "runner.js", runtime.runner)
    return Dynamic("", {})
