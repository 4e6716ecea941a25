"""Giving a model's random operators the same noise before and after conversion."""

from dataclasses import replace
from pathlib import Path

import onnx

from ortsmith.models.graph.dataflow import RANDOM, Dataflow
from ortsmith.models.graph.onnx_file import OnnxFile, read_onnx_file
from ortsmith.models.graph.protos import all_nodes

# One for all nodes, since transforms rename and reorder them.
SEED = 20011


def seeded(file: OnnxFile, folder: Path) -> OnnxFile:
    """A copy, or the file itself if it draws nothing. A seed holds only within one C++ library, so none is shipped."""
    flow = Dataflow(file.model)
    if not any(map(flow.draws, all_nodes(file.model))):
        return file
    model = onnx.load(file.path)
    for node in all_nodes(model):
        if flow.draws(node) and not any(each.name == "seed" for each in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", float(SEED) if node.op_type in RANDOM else SEED))
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "seeded.onnx")
    copy = read_onnx_file(folder / "seeded.onnx", file.where, folder)
    return replace(file, path=copy.path, has_external_data=copy.has_external_data)
