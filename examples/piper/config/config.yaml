# Text to speech. The voice draws noise, so its distance from the original is judged with one seed in both.
models:
  voice:
    huggingface: rhasspy/piper-voices
    path: en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx
    sha256: 6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22
    samples: phonemes.txt
    preprocess: {function: "prepare.py:encode"}
benchmark: {threads: 1}
