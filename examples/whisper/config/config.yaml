# Speech to text. Put a few WAV files in `recordings/`, or remove `samples` and `preprocess`.
models:
  encoder:
    huggingface: Xenova/whisper-tiny
    path: onnx/encoder_model.onnx
    sha256: 39e81b6c86a5b2b4beda1bb3145486a769d594801f780a66cad1ae72c7ad2c5e
    samples: recordings/
    preprocess: {function: "prepare.py:log_mel"}
    optimize: {keep_outputs: last_hidden_state}
  decoder:
    huggingface: Xenova/whisper-tiny
    path: onnx/decoder_model_merged.onnx
    sha256: b81258b0e8acdbedce92eb901d18f1c189b2d6f3d8668261d65117d423f9a5b9
    shapes: {input_ids: [1, 4], encoder_hidden_states: [1, 1500, 384]}
benchmark: {threads: 1}
