"""The node tests of one ONNX release: a model of one operator each, with inputs and expected outputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from uv import find_uv_bin

from ortsmith.base import files, processes, seals
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.keys import file_digest, key_of
from ortsmith.config.tolerance import Tolerance
from ortsmith.models.cases.compare import Comparison
from ortsmith.models.cases.limits import Limits
from ortsmith.models.cases.values import Value
from ortsmith.models.graph.sessions import open_session

WHEEL = "onnx==1.17.0"
# Of the tests' files, which are the same in the wheel of every platform.
DIGEST = "b6088e1586ef71c9a988"
# Those of ONNX's own test runner.
LIMITS = Limits.of(Tolerance(rtol=1e-3, atol=1e-7), "float32")


@dataclass(frozen=True)
class NodeTest:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def values(self, side: str) -> dict[str, Value]:
        """`side` is `input` or `output`. Read apart from ortsmith's reader of samples, which is under test."""
        declared = getattr(onnx.load(self.model).graph, side)
        paths = (self.folder / f"test_data_set_0/{side}_{number}.pb" for number in range(len(declared)))
        return {value.name: _read(path, value.type) for value, path in zip(declared, paths, strict=True)}

    def problems(self, outputs: dict[str, Value]) -> tuple[str, ...]:
        comparison = Comparison(lambda _: LIMITS)
        comparison.add(0, outputs, self.values("output"))
        return comparison.problems

    def passes_on_wheel(self) -> bool:
        """The original model, on the stock wheel."""
        try:
            session = open_session(self.model)
            names = [output.name for output in session.get_outputs()]
            inputs = self.values("input")  # kept, as an output may share their memory
            return not self.problems(dict(zip(names, session.run(None, inputs), strict=True)))
        except Exception:  # the wheel's exceptions have no closer common base
            return False


def node_tests(cache: Cache) -> list[NodeTest]:
    folder = seals.ensure_folder(cache.downloads / f"onnx-node-tests-{DIGEST}", _download)
    return [NodeTest(model.parent) for model in sorted(folder.glob("node/*/model.onnx"))]


def _download(folder: Path) -> None:
    wheel = folder / "wheel"
    options = ["--no-deps", "--only-binary=:all:", "--no-cache", "--python-version=3.11", "--target", str(wheel)]
    processes.run([find_uv_bin(), "pip", "install", *options, WHEEL], f"Cannot download {WHEEL}")
    tests = (wheel / "onnx/backend/test/data/node").rename(folder / "node")
    files.remove(wheel)
    digests = {path.relative_to(tests).as_posix(): file_digest(path) for path in tests.rglob("*.*")}
    if (found := key_of(sorted(digests.items()))) != DIGEST:
        raise OrtsmithError(f"The node tests of {WHEEL} have the digest {found}, but {DIGEST} was expected.")


def _read(path: Path, declared: onnx.TypeProto) -> Any:
    match declared.WhichOneof("value"):
        case "sequence_type":
            return onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
        case "optional_type":
            return onnx.numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
        case _:
            return onnx.numpy_helper.to_array(onnx.load_tensor(path))
