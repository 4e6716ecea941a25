# A language model with a cache. Install its tokenizer beside ortsmith, and export it in an environment of its own:
#   pip install "tokenizers>=1"
#   uvx --from "optimum-onnx[onnxruntime]" optimum-cli export onnx \
#     --model distilbert/distilgpt2 --task text-generation-with-past distilgpt2
models:
  distilgpt2:
    path: distilgpt2/model.onnx
    samples: prompts.txt
    preprocess: {function: "prepare.py:tokenize"}
    tolerance: {min_top1_agreement: 0.9, max_kl_divergence: 0.05}
    optimize: auto
benchmark: {threads: 1}
