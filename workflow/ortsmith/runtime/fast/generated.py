"""Making the sources that CMake's build would generate.

Ninja would first build every library that their target links, which in newer releases is protobuf and all of XNNPACK.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ortsmith.base import processes

# In `ninja -t query`. What must merely come earlier has two bars.
_INPUT = re.compile(r"^    (?:\| )?([^|].*)$", re.MULTILINE)


def generate(names: Iterable[str], build: Path, ninja: Callable[..., str], environment: Mapping[str, str]) -> None:
    """Runs the command of each missing file, after those of the files that it reads."""
    for name in names:
        if not (build / name).exists():
            inputs = ninja("-t", "query", name).partition("\n  outputs:")[0]
            generate(_INPUT.findall(inputs), build, ninja, environment)
            (build / name).parent.mkdir(parents=True, exist_ok=True)
            command = ninja("-t", "commands", "-s", name)
            processes.run(["sh", "-c", command], f"Cannot generate {name}", cwd=build, env=environment)
