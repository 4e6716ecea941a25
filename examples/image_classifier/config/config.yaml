# An int8 classifier, calibrated on half of the images in `photos/` and judged on the others.
# Export the model first, with timm's weights for ResNet-18:
#   pip install timm onnx
#   hf download timm/resnet18.a1_in1k model.safetensors --local-dir .
#   python ../../benchmarks/timm_export.py resnet18 model.safetensors resnet18.onnx
models:
  resnet18:
    path: resnet18.onnx
    samples: photos/
    preprocess:
      image: {crop_fraction: 0.95, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    tolerance: {min_top1_agreement: 0.75, max_kl_divergence: 0.2}
    optimize: static_int8
benchmark: {threads: 1}
