"""Settings that must be in place before TensorFlow is imported."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")
# Only with oneDNN does TensorFlow compute channels-first and dilated transposed convolutions on a CPU.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
