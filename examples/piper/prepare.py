import json
from pathlib import Path

from huggingface_hub import hf_hub_download

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json"


def encode(path):
    """Each line is a sentence as `espeak-ng --ipa` spells it."""
    voice = json.loads(Path(hf_hub_download("rhasspy/piper-voices", VOICE)).read_bytes())
    scales = [voice["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    for line in path.read_text(encoding="utf-8").splitlines():
        ids = [number for phoneme in "_".join(f"^{line}$") for number in voice["phoneme_id_map"][phoneme]]
        yield {"input": [ids], "input_lengths": [len(ids)], "scales": scales}
