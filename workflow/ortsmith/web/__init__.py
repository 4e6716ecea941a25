"""What `wasm32` needs in place of a C program and its loader: Node, onnxruntime-web and a runner for them."""
