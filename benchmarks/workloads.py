"""The models that the benchmarks use."""

from pathlib import Path

import yaml

from ortsmith.base.package import PROJECT

Models = dict[str, dict[str, object]]

DEFAULT: Models = yaml.safe_load((PROJECT / "config/config.yaml").read_bytes())["models"]
DEFAULT["langid"] = {name: str(PROJECT / Path(str(path))) for name, path in DEFAULT["langid"].items()}
VISION: Models = {
    "magika": DEFAULT["magika"],
    "ocr": {
        "pypi": "rapidocr-onnxruntime==1.4.4",
        "path": "rapidocr_onnxruntime/models/ch_ppocr_mobile_v2.0_cls_infer.onnx",
        "sha256": "e47acedf663230f8863ff1ab0e64dd2d82b838fceb5957146dab185a89d6215c",
        "shapes": {"x": [1, 3, 48, 192]},
    },
}
VAD: Models = {"vad": DEFAULT["vad"]}
TEXT: Models = {
    name: {"huggingface": "Xenova/all-MiniLM-L6-v2", "path": path, "sha256": sha256}
    for name, path, sha256 in (
        ("minilm", "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
        (
            "minilm-int8",
            "onnx/model_quantized.onnx",
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        ),
    )
}
WHISPER: Models = {
    "whisper": {
        "huggingface": "Xenova/whisper-tiny",
        "path": "onnx/encoder_model.onnx",
        "sha256": "39e81b6c86a5b2b4beda1bb3145486a769d594801f780a66cad1ae72c7ad2c5e",
        "shapes": {"input_features": [1, 80, 3000]},
    }
}
# timm's repository, and the digest of its weights. These have no `.onnx` file, so they are exported.
TIMM = {
    "resnet18": ("resnet18.a1_in1k", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"),
    "mobilenetv3": (
        "mobilenetv3_large_100.ra_in1k",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    ),
}
COMPARED = ("magika", "ocr", "vad", "minilm", "resnet18", "mobilenetv3", "whisper")
"""With the stock runtime."""
MOBILE = ("ocr", "mobilenetv3")
"""The mobile convolutional networks among them."""
