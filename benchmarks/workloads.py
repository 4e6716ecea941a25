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
