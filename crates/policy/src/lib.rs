//! Saved policies: safetensors, ONNX and CSV.
