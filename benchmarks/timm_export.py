"""Exports one of timm's image classifiers: `python timm_export.py ARCHITECTURE WEIGHTS ONNX`.

It runs with the packages of envs/benchmarks-export.txt, and imports nothing of ortsmith's.
"""

import sys
from unittest.mock import MagicMock

# timm imports torchvision for its data loaders, and torchvision fits only the PyTorch build that it was made for.
UNUSED = ("", ".datasets", ".models.feature_extraction", ".ops.misc", ".transforms", ".transforms.functional")


def main(architecture: str, weights: str, path: str) -> None:
    sys.modules.update({f"torchvision{name}": MagicMock() for name in UNUSED})
    import timm
    import torch

    network = timm.create_model(architecture, checkpoint_path=weights).eval()
    torch.onnx.export(
        network,
        (torch.zeros(1, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
