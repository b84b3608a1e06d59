"""Stand-ins for onnxruntime, tf2onnx, keras2onnx and onnx_tf, with their signatures and return values."""
